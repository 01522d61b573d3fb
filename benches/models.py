"""Checks the fluid and Particle Lenia against published results, and draws the plots of docs/rules.md.

    python3 benches/models.py docs/pictures/models.png

It needs the Python package and Matplotlib.
"""

import sys

import flockfield as ff
import matplotlib.pyplot as plt
import numpy as np

# The front of a collapsing column that is twice as high as wide (Martin and Moyce, 1952), in its widths.
TIMES = [1.19, 1.83, 2.51, 3.33]
FRONTS = [1.44, 2.11, 3.00, 4.11]
DAM = """
world = { size = [6, 3], boundary = "bounce" }
particles = { count = 1250, pattern = "block", block_width = 1 }
rule = { kind = "fluid", radius = 0.1, sound_speed = 20 }
motion.dt = 0.001
forces.gravity = [0, -1]
"""
LENIA = "world = { size = [40, 40], boundary = 'open' }\nrule.kind = 'lenia'\nmotion.dt = 0.1"
SEEDS = 10


def main() -> None:
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    fronts = ff.Simulation(DAM).record(2500, every=10)[:, :, 0].max(axis=1) + 0.02
    times = np.arange(len(fronts)) * 0.01 * np.sqrt(2)
    left.plot(times, fronts, label="flockfield")
    left.plot(TIMES, FRONTS, "o", label="Martin and Moyce")
    left.set(title="Dam break", xlabel="time × √2", ylabel="front")
    left.legend()
    print("fronts:", np.interp(TIMES, times, fronts).round(3))

    creatures = []
    for seed in range(SEEDS):
        sim = ff.Simulation(LENIA, {"particles.count": 200})
        sim.set_state(positions=np.random.default_rng(seed).uniform(14, 26, (200, 2)))
        sim.run(10_000)
        creatures.append((sim.attributes["field"].mean(), np.sqrt(sim.positions.var(axis=0).sum())))
    right.fill_between([0.56, 0.60], 6.05, 6.45, color="0.9", label="a float64 model, nine starts in ten")
    right.plot(*np.transpose(creatures), "o", label="flockfield")
    right.set(title="Particle Lenia's default creature", xlabel="mean field", ylabel="radius of gyration")
    right.set(xticks=[0.56, 0.58, 0.60], ylim=(6.0, 6.6))
    right.legend(loc="upper left")
    print("creatures:", np.round(creatures, 3).tolist())
    plt.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()
