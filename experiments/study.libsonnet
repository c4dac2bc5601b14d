// What our four studies share. A study gives a function of the scale: `study.at_each(...)`.
// A row is a distinct training pair, and an example is one showing of a row to the model.
// AEAE_EXAMPLES replaces a study's `scale.size` and caps its dev sets, but evaluation sets keep
// their sizes. AEAE_ENCODER replaces the encoder, and AEAE_SEED is not used.
local paper = import '../training_config/recipe.libsonnet';

// Corpora, each with its weight in a draw: the size of its official training set.
local anli = [['anli-r1', 16946], ['anli-r2', 45460], ['anli-r3', 100459]];
local sum(numbers) = std.foldl(function(a, b) a + b, numbers, 0);

local common = {
  local scale = self,
  recipe:: paper { default_encoder:: scale.encoder },
  adversarial:: anli,
  fever:: [['fever', 1]],

  // AEAE_EXAMPLES if it is set, or else this scale's own size.
  size(full, cpu)::
    if paper.examples != null then paper.examples else if self.is_full then full else cpu,

  // A mix of `rows` rows. With `balanced`, that is rounded to give each label as many.
  draw(corpora, rows, options={})::
    local step = if std.get(options, 'balanced', false) then 3 else 1;
    local weights = [corpus[1] for corpus in corpora];
    local upto(n) = step * std.round(rows / step * sum(weights[:n]) / sum(weights));
    [
      { corpus: corpora[n][0], count: upto(n + 1) - upto(n) } + options
      for n in std.range(0, std.length(corpora) - 1)
      if upto(n + 1) > upto(n)
    ],

  // A condition that sees `seen` examples of `train` and keeps its final weights.
  // Dev selects nothing: it only fits the temperature.
  fixed(name, train, seen, dev=self.plain_dev):: {
    name: name,
    dev: dev,
    config: scale.recipe.config(train, null) + {
      dataset_reader+: { examples: null },
      data_loader+: { examples_per_round: seen },
      trainer+: { num_epochs: 1, patience: null, optimizer+: { lr: scale.learning_rate } },
    },
  },
  rows(mix):: sum([entry.count for entry in mix]),

  // `chaos` and `snli` are sample sizes for a CPU. Full scale takes every item.
  evaluation(chaos, snli)::
    local sample(count) = if self.is_full then {} else { count: count };
    [
      { corpus: 'chaos-snli' } + sample(chaos),
      { corpus: 'chaos-mnli' } + sample(chaos),
      { corpus: 'snli/dev', temperature_from: 'chaos-snli' } + sample(snli),
    ],
};

local full = common {
  is_full: true,
  encoder: paper.default_encoder,
  learning_rate: 2e-6,
  seeds: [0, 1, 2, 3, 4],
  naturalistic: [['snli', 550152], ['mnli', 392702]],
  // All of SNLI's dev set is scored, so its test set stands in for it here.
  dev: { classical: ['snli/test', 'mnli'], adversarial: paper.mixes.adversarial },
  // Leaving ChaosNLI out takes the ambiguous items from MultiNLI's dev set. This one stays whole.
  plain_dev: ['snli/test'],
  notes: [],
};

// This encoder has been trained on SNLI's and MultiNLI's training sets, and not on SNLI's test set.
local cpu = common {
  is_full: false,
  encoder: 'cross-encoder/nli-MiniLM2-L6-H768',
  learning_rate: 2e-5,
  seeds: [0, 1, 2],
  naturalistic: [['snli/test', 1]],
  dev: {
    local at_most(rows) = std.min(rows, cpu.size(null, rows)),
    classical: cpu.draw([['snli', 1], ['mnli', 1]], at_most(200)),
    adversarial: cpu.draw([[round[0], 1] for round in anli], at_most(150)),
  },
  plain_dev: self.dev.classical,
  notes: [
    'This is no replication of the paper. By default, the CPU scale tests continued training of '
    + 'a model that already does NLI.',
  ],
};

{
  at_each(design):: {
    [if scale.is_full then 'full' else 'cpu']:
      { seeds: scale.seeds, notes: scale.notes } + design(scale)
    for scale in [full, cpu]
  },
}
