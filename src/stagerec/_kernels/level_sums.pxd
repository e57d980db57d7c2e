# The sums over one user's ratings of one level, which ordinal.pyx gathers for cut_points.pyx.
# p is a rating's precision, t its position in the level, and e its latent value less its mean.

cdef enum:
    P = 0
    P_T = 1
    P_TT = 2
    P_E = 3
    P_ET = 4
    N_SUMS = 5
