// Which way of training brings one public model nearest to ChaosNLI's votes?
// Every setting was fixed before any of these models was scored. `make remedies` runs this, and
// adds the remedies that need no training.
local recipe = (import '../training_config/recipe.libsonnet') {
  // Small enough for the whole study to run on a CPU, so it has one scale.
  votes_encoder:: 'cross-encoder/nli-MiniLM2-L6-H768',
};
local chaos = ['chaos-snli', 'chaos-mnli'];

local training(passes, lr) = {
  trainer+: {
    num_epochs: if recipe.examples == null then passes else 1,
    patience: null,
    optimizer+: { lr: lr },
  },
};
local fine_tuned = training(2, 2e-5);
local frozen = training(10, 1e-3) + { model+: { freeze_encoder: true } };

// ChaosNLI's authors took the items on which three of five people agreed. These are the items of
// SNLI's test set on which at most three did. Dev's votes select the round.
local contested = { corpus: 'snli/test', max_agreement: 0.6 };
local on_five_votes(name, train, settings) = {
  track: 'No ChaosNLI votes',
  name: name,
  config: recipe.votes([train], [contested { count: 100 }]) + settings,
};

// A prediction file for those items, as `aeae predict` or `aeae ensemble` writes it.
local teacher = std.extVar('AEAE_TEACHER');

// Dev is drawn from the training folds.
local cross_fitted(name, settings) = {
  track: 'Cross-fitted on ChaosNLI',
  name: name,
  folds: 5,
  config: recipe.votes(
    [corpus + '/dev' for corpus in chaos], [{ corpus: corpus, count: 50 } for corpus in chaos]
  ) + settings,
};

{
  title: 'Remedies',
  seeds: [0, 1],
  conditions: [
    on_five_votes('majority labels', contested { targets: 'labels' }, fine_tuned),
    on_five_votes(
      'label smoothing',
      contested { targets: 'labels' },
      fine_tuned { model+: { label_smoothing: 0.1 } },
    ),
    on_five_votes('five votes', contested, fine_tuned),
    on_five_votes('five votes, frozen encoder', contested, frozen),
  ] + (
    if teacher == '' then []
    else [on_five_votes('distilled', { corpus: 'snli/test', teacher: teacher }, fine_tuned)]
  ) + [
    cross_fitted('100 votes, frozen encoder', frozen),
    cross_fitted('100 votes', fine_tuned),
  ],
  evaluation: chaos,
  cross_fit_temperature: false,  // it would put ChaosNLI's votes into the first track's tables
  metrics: ['kl', 'jsd', 'plurality_accuracy'],
}
