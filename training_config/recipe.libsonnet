// Li and Michael's recipe. A config gives it a mix: `recipe.config(recipe.mixes.all)`.
local variable(name, default) = if std.extVar(name) == '' then default else std.extVar(name);
local number(name, default) =
  if std.extVar(name) == '' then default else std.parseInt(std.extVar(name));
// LoRA needs a far higher learning rate than training all the weights does.
local rate(model, full) = if std.objectHas(model, 'lora') && model.lora != null then 3e-4 else full;

{
  mixes: {
    classical: ['snli', 'mnli'],
    adversarial: ['anli-r1', 'anli-r2', 'anli-r3'],
    all: self.classical + self.adversarial,
  },

  default_encoder:: 'FacebookAI/roberta-large',
  encoder:: variable('AEAE_ENCODER', self.default_encoder),
  examples:: number('AEAE_EXAMPLES', null),

  // With AEAE_EXAMPLES, a trial run: one pass over that many examples.
  config(train, dev=train):: {
    local config = self,
    local examples = $.examples,
    local reader = { type: 'nli', encoder: $.encoder, max_length: 512, examples: examples },

    random_seed: number('AEAE_SEED', 0),

    train_data_path: train,
    validation_data_path: dev,
    dataset_reader: reader { split: 'train' },
    // Its own seed, so that every run draws the same dev examples.
    validation_dataset_reader: reader { split: 'dev', seed: 0 },

    // The labels' order is fixed here, and owes nothing to the data.
    vocabulary: { tokens_to_add: { labels: ['entailment', 'neutral', 'contradiction'] } },
    datasets_for_vocab_creation: [],

    model: { type: 'pair_classifier', encoder: $.encoder },

    data_loader: {
      type: 'pairs',
      batch_size: 8,
      shuffle: true,
      examples_per_round: if examples == null then 10000 else null,
    },
    validation_data_loader: { type: 'pairs', batch_size: 32 },

    trainer: {
      type: 'resumable',
      num_epochs: if examples == null then 50 else 1,
      patience: 5,
      validation_metric: '+accuracy',
      optimizer: {
        type: 'fused_adamw',
        lr: rate(config.model, 2e-6),
        betas: [0.9, 0.999],
        eps: 1e-8,
        weight_decay: 0.1,
      },
      learning_rate_scheduler: { type: 'slanted_triangular', cut_frac: 0.06, ratio: 32 },
      checkpointer: { type: 'atomic' },
      run_confidence_checks: false,
    },
  },

  votes_encoder:: 'distilbert/distilroberta-base',

  // Our own recipe for any task, on a few thousand examples. A round is one pass over them.
  votes(train, dev):: self.config(train, dev) + {
    local config = self,
    local encoder = variable('AEAE_ENCODER', $.votes_encoder),
    local reader = { type: 'votes', encoder: encoder, targets: 'votes' },
    dataset_reader+: reader,
    validation_dataset_reader+: reader,
    // Left empty, the labels are those of the training data.
    vocabulary: { tokens_to_add: { labels: [] } },
    model+: { encoder: encoder },
    data_loader+: { batch_size: 16, examples_per_round: null },
    trainer+: {
      num_epochs: if $.examples == null then 6 else 1,
      patience: 2,
      validation_metric: '-loss',
      optimizer+: { lr: rate(config.model, 3e-5), weight_decay: 0.01 },
      learning_rate_scheduler+: { cut_frac: 0.1 },
    },
  },
}
