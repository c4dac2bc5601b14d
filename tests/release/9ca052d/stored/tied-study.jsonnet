(import 'study.jsonnet') + {
  conditions: [super.conditions[0] { config+: { train_data_path: [{"corpus": "ties.jsonl", "targets": "votes"}] } }],
}
