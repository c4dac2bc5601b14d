// Does a filter on agreement alone cause overconfidence? Do soft labels cure it?
local study = import 'study.libsonnet';

study.at_each(function(scale)
  // SNLI's test set has five labels an item. With one seed, `any` and `votes` get the same items.
  local rows = scale.size(full=3000, cpu=258);
  // At full scale, the encoder has not seen SNLI's training set, and all its dev set is scored.
  // SNLI is the only corpus that it trains on or fits to.
  local dev = if scale.is_full then scale.draw([['snli/train', 1]], std.min(rows, 3000))
  else scale.draw([['snli/dev', 1]], std.min(rows, 200));
  local condition(name, options) =
    local train = scale.draw([['snli/test', 1]], rows, { balanced: true } + options);
    // A full-scale run is only 1,125 updates, so its rate is 1e-5 and not the paper's 2e-6.
    scale.fixed(name, train, 3 * scale.rows(train), dev) {
      config+: { trainer+: { optimizer+: { lr: if scale.is_full then 1e-5 else super.lr } } },
    };

  {
    title: 'The filter on agreement, and soft labels',
    conditions: [
      condition('any', {}),
      condition('unanimous', { min_agreement: 1 }),
      condition('votes', { targets: 'votes' }),
    ],
    evaluation: scale.evaluation(chaos=500, snli=300),
  })
