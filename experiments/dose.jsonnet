// How little naturalistic data removes the overconfidence?
local study = import 'study.libsonnet';

study.at_each(function(scale)
  // ANLI alone is seen three times. Rows are added to it, and the number of updates stays.
  local seen = scale.size(full=480000, cpu=576);
  local anli = std.ceil(seen / 3);
  local shares = if scale.is_full then [0, 1, 2, 5, 10, 25, 50, 75, 100] else [0, 10, 25, 50, 100];
  local train(share) =
    if share == 100 then scale.draw(scale.naturalistic, seen)
    else scale.draw(scale.adversarial, anli)
         + scale.draw(scale.naturalistic, std.ceil(anli * share / (100 - share)));

  {
    title: 'The dose of naturalistic data',
    notes+: [
      'With equal updates, more rows mean fewer passes over ANLI: three at 0%, and 1.5 at 50%. '
      + 'The study `exposure` tells the two apart.',
    ],
    conditions: [
      scale.fixed('%d%% naturalistic' % share, train(share), seen) { x: share }
      for share in shares
    ],
    evaluation: scale.evaluation(chaos=500, snli=300),
    curve: { axis: 'Naturalistic share of the rows (%)', closing: 0.9 },
  })
