"""From plots to targets. `cycle` is the loop to read first, and `parameters` holds every number of the model.

A place or a velocity is a complex number, north + i east. A pair that belongs to an echo, such as its
extent, is along the beam + i across it.
"""
