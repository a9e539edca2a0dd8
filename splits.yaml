# Which objects are kept from training. The first build draws them; after that, move names as you like.
# An object that is not listed is trained on. If the `split` params change, the lists grow or shrink to match.
