// SNLI, MultiNLI and ANLI.
local recipe = import 'recipe.libsonnet';

recipe.config(recipe.mixes.all)
