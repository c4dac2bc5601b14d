local recipe = import 'training_config/recipe.libsonnet';
local config(mix) = recipe.config(mix, ['anli-r1']) + {
  data_loader+: { examples_per_round: 32 },
  trainer+: { num_epochs: 3, validation_metric: '-loss', optimizer+: { lr: 0.01, eps: 1e-4 } },
};
{
  seeds: [0, 1],
  conditions: [
    { name: 'Plain', config: config([{ corpus: 'snli', share: 1, labels: 'e,n,c' }]) },
    // The second corpus holds the scored items, which the study takes out.
    { name: 'With votes', config: config(['anli-r1', { corpus: 'chaos-snli/dev', targets: 'votes' }]) },
  ],
  evaluation: [{ corpus: 'chaos-snli', count: 20 }],
}
