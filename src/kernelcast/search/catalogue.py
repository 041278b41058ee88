"""The searches by name. A new search is a module with a `protocol.Search`, and an entry here."""

from kernelcast.search.chain import Chain
from kernelcast.search.genetic import Genetic
from kernelcast.search.grid import Grid
from kernelcast.search.pattern import Pattern
from kernelcast.search.protocol import Search
from kernelcast.search.random import Random
from kernelcast.search.swarm import Swarm

# The papers give the swarm's schedule, the mesh's rules and the kinds of stopping rule. The sizes are ours.
_PAPER_SWARM = Swarm(
    particles=20, cognitive=(2.5, 0.5), social=(0.5, 2.5), kappa=0.729, patience=20, budget=400
)
_PAPER_PATTERN = Pattern(least_mesh=1e-3, tolerance=1e-6, budget=400)
# Coarse steps from the centre find most optima; points scattered evenly find those beyond a plateau.
_SURVEY = Chain(Pattern(least_mesh=0.1), Random(latin=True), share=0.6)

SEARCHES: dict[str, Search] = {
    "auto": Chain(_SURVEY, Pattern(mesh=0.125), share=0.5),
    "grid": Grid(),
    "random": Random(),
    "ga": Genetic(),
    "pso": Swarm(),
    "pso-inertia": Swarm(cognitive=(2, 2), social=(2, 2), inertia=(0.9, 0.4)),
    "gps": Pattern(),
    "pso-gps": Chain(Swarm(), Pattern(mesh=0.0625)),
    "paper-ga": Genetic(population=20, patience=10, budget=1000),
    "paper-pso": _PAPER_SWARM,
    "paper-gps": _PAPER_PATTERN,
    "paper-osvm": Chain(_PAPER_SWARM, _PAPER_PATTERN, share=0.25, budget=400),
}
