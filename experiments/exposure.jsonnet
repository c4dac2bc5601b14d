// Is it the data, or seeing it several times? FEVER-NLI is Wikipedia, like most of ANLI, but is
// not adversarial.
local study = import 'study.libsonnet';

study.at_each(function(scale)
  local rows = scale.size(full=60000, cpu=192);
  local passes = [1, 3, 6];
  local corpora = { classical: scale.naturalistic, ANLI: scale.adversarial, FEVER: scale.fever };
  local name(corpus, n) = '%s, %d pass%s' % [corpus, n, if n == 1 then '' else 'es'];
  local condition(corpus, n) =
    local train = scale.draw(corpora[corpus], rows, { balanced: true });
    scale.fixed(name(corpus, n), train, n * scale.rows(train)) { x: n, series: corpus };
  local order = ['classical', 'ANLI', 'FEVER'];

  {
    title: 'Data, or exposure?',
    conditions: [condition(corpus, n) for corpus in order for n in passes],
    evaluation: scale.evaluation(chaos=500, snli=300),
    curve: { axis: 'Passes over the training rows' },
    contrasts:
      [[name('ANLI', n), name(other, n)] for other in ['classical', 'FEVER'] for n in passes]
      + [[name(corpus, n), name(corpus, 1)] for corpus in order for n in passes[1:]],
  })
