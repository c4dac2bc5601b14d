// Does training on the votes beat training on majority labels? And does a temperature catch up?
local recipe = (import '../training_config/recipe.libsonnet') {
  // Small enough for the whole study to run on a CPU, so it has one scale.
  votes_encoder:: 'sentence-transformers/all-MiniLM-L6-v2',
};

// The smaller corpus gets more passes. These settings were fixed before any test item was scored.
local tasks = [
  { name: 'HS-Brexit', corpus: 'hs-brexit', passes: 6 },
  { name: 'MD-Agreement', corpus: 'md-agreement', passes: 3 },
];

// Only the training targets differ. Dev's votes select the round and fit the temperature in both.
local condition(task, name, targets) = {
  task: task.name,
  name: name,
  config: recipe.votes([{ corpus: task.corpus, targets: targets }], [task.corpus]) + {
    trainer+: { num_epochs: if recipe.examples == null then task.passes else 1, optimizer+: { lr: 5e-5 } },
  },
};

{
  title: 'Majority labels against votes as targets',
  seeds: [0, 1, 2],
  conditions: std.flattenArrays([
    [condition(task, 'majority', 'labels'), condition(task, 'votes', 'votes')]
    for task in tasks
  ]),
  evaluation: [{ task: task.name, corpus: task.corpus + '/test' } for task in tasks],
  overlap: 'keep',  // the splits stay as they were published
  metrics: ['cross_entropy', 'manhattan', 'kl', 'plurality_accuracy'],
  contrasts: [['votes', 'majority'], ['votes', 'label prior'], ['majority', 'label prior']],
}
