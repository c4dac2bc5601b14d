// ANLI, rounds 1 to 3.
local recipe = import 'recipe.libsonnet';

recipe.config(recipe.mixes.adversarial)
