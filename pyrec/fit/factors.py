"""Items' factors, from what is read with what: a truncated SVD of the normalised counts (Halko et al. 2011)."""
import os
import _pyrec
import numpy as np
from scipy.sparse import csr_array

from pyrec.fit.vectors import UNIT, Floats, unit
K=lambda n,v: float(os.environ.get(n,v))

def factors(pairs, rank: int) -> Floats:
    n = pairs.shape[0]
    pairs = pairs + pairs.T
    pairs.data **= K("POW",1)
    basis = np.random.default_rng(0).standard_normal((n, rank + int(K("OVER",16))), np.float32)
    for _ in range(int(K("ITER",3))):
        basis = pairs @ basis
        values, axes = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        basis = basis @ (axes / np.sqrt(np.maximum(values, 1e-10 * values[-1]))).astype(np.float32)
    product = pairs @ basis
    values, axes = np.linalg.eigh(basis.T @ product)
    values, axes = values[::-1][:rank], axes[:, ::-1][:, :rank]
    result = product @ (axes * np.maximum(values, 1e-6) ** (K("EIG",.5) - 1) * (values > 1e-6))
    result = unit(result)
    has = result.any(axis=1)
    if K("CENTRE",1): result[has] -= result[has].mean(axis=0)
    return unit(result)

def learn(engine):
    import time; t=time.time(); T=[]
    rehearsal = _pyrec.Rehearsal(engine)
    def space(full):
        counts, slots, starts = rehearsal.pairs(full)
        n = len(starts) - 1
        pairs = csr_array((counts, slots, starts), (n, n))
        T.append(time.time()-t)
        rows = factors(pairs, 128)
        T.append(time.time()-t)
        draft = np.where(np.arange(32) < np.diff(starts)[:, None], slots[np.minimum(starts[:-1, None] + np.arange(32), len(slots)-1)], n)
        rehearsal.set_space(np.rint(rows * UNIT).astype(np.int16), np.eye(128, dtype=np.float32), np.eye(128, dtype=np.float32), draft)
        T.append(time.time()-t)
    space(False) if K("FACT",1) else rehearsal.pairs(False)
    gain = rehearsal.train()
    T.append(time.time()-t)
    if K("TWICE",0): space(True)
    rehearsal.adopt()
    T.append(time.time()-t)
    if K("V",0): print(gain, np.round(T,1))
