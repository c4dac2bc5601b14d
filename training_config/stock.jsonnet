// The authors' exact model, from AllenNLP's own parts: the first token's vector, dropout and one
// linear layer, trained in float32 on eight accumulated batches of one.
// For another mix, override train_data_path and validation_data_path.
// For several devices, set data_loader.batch_size to 8 and trainer.num_gradient_accumulation_steps
// to 1, or only one has work. This model has no dev KL, and `aeae export` cannot write its head.
local recipe = import 'recipe.libsonnet';

recipe.config(recipe.mixes.adversarial) {
  model: {
    type: 'basic_classifier',
    text_field_embedder: {
      token_embedders: {
        tokens: {
          type: 'pretrained_transformer',
          model_name: recipe.encoder,
          transformer_kwargs: { dtype: 'float32', trust_remote_code: false },
        },
      },
    },
    // The encoder's width is filled in from its config.
    seq2vec_encoder: { type: 'cls_pooler', embedding_dim: null },
    dropout: 0.1,
  },
  data_loader+: { batch_size: 1 },
  trainer+: {
    num_gradient_accumulation_steps: 8,
    precision: 'float32',
    optimizer+: { type: 'huggingface_adamw' },
  },
}
