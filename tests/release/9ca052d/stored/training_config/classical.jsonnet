// SNLI and MultiNLI.
local recipe = import 'recipe.libsonnet';

recipe.config(recipe.mixes.classical)
