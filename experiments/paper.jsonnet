// Do the paper's six findings hold?
local study = import 'study.libsonnet';

study.at_each(function(scale)
  local dev = scale.dev { all: self.classical + self.adversarial };
  local names = ['classical', 'adversarial', 'all'];

  // A CPU mirrors the paper's exposure: equal updates, three passes over ANLI, and no
  // naturalistic row twice. ANLI is 14.7% of `all`, as it is of the whole corpora.
  local seen = scale.size(full=null, cpu=768);
  local anli_in_all = std.round(0.147 * seen);
  local train = {
    classical: scale.draw(scale.naturalistic, seen),
    adversarial: scale.draw(scale.adversarial, std.ceil(seen / 3)),
    all: scale.draw(scale.naturalistic, seen - anli_in_all)
         + scale.draw(scale.adversarial, anli_in_all),
  };

  {
    title: "The paper's findings",
    conditions: [
      if scale.is_full
      then { name: name, config: scale.recipe.config(scale.recipe.mixes[name], dev[name]) }
      else scale.fixed(name, train[name], seen, dev[name])
      for name in names
    ],
    evaluation: scale.evaluation(chaos=null, snli=500),
    findings: true,
  })
