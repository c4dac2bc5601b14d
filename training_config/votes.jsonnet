// Any task with votes: one text an item or two, and any labels. It needs only your two files:
//   -o '{"train_data_path": ["train.csv"], "validation_data_path": ["dev.csv"]}'
local recipe = import 'recipe.libsonnet';

recipe.votes([], [])
