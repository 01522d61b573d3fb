// Where the particles of growing organisms start. Each organism has a square plot, with a small disc in its middle.

// As in `src/settings/world.rs`.
const ORGANISM_PLOT = 2.5;
const SEED_RADIUS = 0.2;

fn seed_offset(random: ptr<function, u32>) -> vec2f {
    let distance = SEED_RADIUS * sqrt(random_unit(random));
    return distance * widen(random_direction(random)).xy;
}

struct Garden {
    organisms: u32,
    columns: u32,
}

// The particles make as many organisms of at least this size as the world has room for.
fn garden_of(world: vec2f, particles: u32, organism_size: u32) -> Garden {
    let plots = vec2u(clamp(world / ORGANISM_PLOT + 1e-3, vec2(1.0), vec2(32768.0)));
    let organisms = clamp(particles / organism_size, 1u, plots.x * plots.y);
    return Garden(organisms, min(plots.x, organisms));
}

fn plot_middle(garden: Garden, world: vec2f, id: u32) -> vec2f {
    let organism = id % garden.organisms;
    let last = vec2(garden.columns - 1u, (garden.organisms - 1u) / garden.columns);
    let plot = vec2f(vec2(organism % garden.columns, organism / garden.columns)) - 0.5 * vec2f(last);
    return 0.5 * world + ORGANISM_PLOT * plot;
}

fn place_in_seed(garden: Garden, world: vec2f, seed: u32, id: u32) -> vec2f {
    var random = random_stream(seed, id, ~0u);
    return plot_middle(garden, world, id) + seed_offset(&random);
}
