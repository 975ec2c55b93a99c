//! Kernels whose indices come from data.

use std::ops::Range;

use super::*;

family!("sparse.cu": gather FromData, scatter FromData, spmv FromData, bfs FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    #[kernel]
    pub fn gather(table: &[f32], indices: &[u32], out: &mut [f32]) {
        let i = global_idx().x;
        if i < out.len() {
            out[i] = table[indices[i] as usize];
        }
    }

    #[kernel]
    pub fn scatter(values: &[f32], indices: &[u32], out: &mut [f32]) {
        let i = global_idx().x;
        if i < values.len() {
            out[indices[i] as usize] = values[i];
        }
    }

    /// Multiplies a matrix in compressed sparse rows by a vector, with a thread for each row.
    #[kernel]
    pub fn spmv(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
        let row = global_idx().x;
        if row < y.len() {
            let mut sum = 0.0;
            for j in starts[row] as usize..starts[row + 1] as usize {
                sum += values[j] * x[columns[j] as usize];
            }
            y[row] = sum;
        }
    }

    /// One level of a breadth-first search. Several threads may reach one node.
    #[kernel]
    pub fn bfs(starts: &[u32], edges: &[u32], frontier: &[bool], visited: &[bool], levels: &[Atomic<u32>], level: u32) {
        let node = global_idx().x;
        if node < frontier.len() && frontier[node] {
            for j in starts[node]..starts[node + 1] {
                let next = edges[j as usize] as usize;
                if !visited[next] {
                    levels[next].store(level + 1, Relaxed);
                }
            }
        }
    }
}

fn gather(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(1 << 25, 1024);
    let (table, indices, out) = (contest.random::<f32>(n)?, permutation(contest, n)?, contest.random(n)?);
    let work = Work { bytes: 12 * n, flops: 0 };
    let plan = Plan { size: count(n), threads: Threads::line(n), params: params![table, indices, out, n], work };
    let reference = |out: &mut [f32]| {
        let table = table.host();
        out.iter_mut().zip(indices.host()).for_each(|(out, index)| *out = table[index as usize]);
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, out, |out, to| to.launch(kernels::gather(&table.ours, &indices.ours, out)), reference)
}

fn scatter(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(1 << 25, 1024);
    let (values, indices, out) = (contest.random::<f32>(n)?, permutation(contest, n)?, contest.random(n)?);
    let work = Work { bytes: 12 * n, flops: 0 };
    let plan = Plan { size: count(n), threads: Threads::line(n), params: params![values, indices, out, n], work };
    let reference = |out: &mut [f32]| {
        values.host().into_iter().zip(indices.host()).for_each(|(value, index)| out[index as usize] = value);
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, out, |out, to| to.launch(kernels::scatter(&values.ours, &indices.ours, out)), reference)
}

fn spmv(contest: &mut Contest) -> Result<Outcome> {
    let (rows, band) = contest.size((1 << 21, 4096), (101, 20));
    let (starts, entries) = row_starts(contest, rows, 32)?;
    // Near the diagonal, as from a mesh.
    let columns = contest.generate(entries, |j, rng| ((j * rows / entries + rng.usize(..band)) % rows) as u32)?;
    let (values, x, y) = (contest.random::<f32>(entries)?, contest.random::<f32>(rows)?, contest.random(rows)?);
    let params = params![starts, columns, values, x, y, rows];
    let work = Work { bytes: 8 * entries + 12 * rows, flops: 2 * entries };
    let plan = Plan { size: format!("{} rows of 0 to 32", count(rows)), threads: Threads::line(rows), params, work };
    let reference = |y: &mut [f32]| {
        let (starts, columns, values, x) = (starts.host(), columns.host(), values.host(), x.host());
        (0..rows).for_each(|row| y[row] = span(&starts, row).map(|j| values[j] * x[columns[j] as usize]).sum());
    };
    contest.run(
        plan,
        y,
        |y, to| to.launch(kernels::spmv(&starts.ours, &columns.ours, &values.ours, &x.ours, y)),
        reference,
    )
}

fn bfs(contest: &mut Contest) -> Result<Outcome> {
    let (nodes, level) = (contest.size(1 << 23, 301), 7u32);
    let (starts, entries) = row_starts(contest, nodes, 12)?;
    let edges = contest.generate(entries, |_, rng| rng.u32(..nodes as u32))?;
    // The middle of a search: half of the nodes were visited, and half of those last.
    let visited = contest.generate(nodes, |_, rng| rng.bool())?;
    let seen = visited.host();
    let frontier = contest.generate(nodes, |node, rng| seen[node] && rng.bool())?;
    let levels = contest.random(nodes)?;
    let params = params![starts, edges, frontier, visited, levels, level, nodes];
    // Both flags, the frontier's starts and edges, and the levels of the 39% of the nodes that it reaches first.
    let work = Work { bytes: 2 * nodes + (8 * nodes + 4 * entries) / 4 + 4 * nodes * 39 / 100, flops: 0 };
    let plan =
        Plan { size: format!("{} nodes of 0 to 12 edges", count(nodes)), threads: Threads::line(nodes), params, work };
    let reference = |levels: &mut [u32]| {
        let (starts, edges, frontier) = (starts.host(), edges.host(), frontier.host());
        let reached = (0..nodes).filter(|&node| frontier[node]).flat_map(|node| &edges[span(&starts, node)]);
        reached.filter(|&&next| !seen[next as usize]).for_each(|&next| levels[next as usize] = level + 1);
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        levels,
        |levels, to| to.launch(kernels::bfs(&starts.ours, &edges.ours, &frontier.ours, &visited.ours, levels, level)),
        reference,
    )
}

/// Makes a scrambled permutation of `0..len`, which is a power of two. Each step can be undone, so no two indices meet.
fn permutation(contest: &mut Contest, len: usize) -> Result<Data<u32>> {
    let mix = |index: u32, odd: u32| {
        let product = index.wrapping_mul(odd) & (len as u32 - 1);
        product ^ (product >> (len.ilog2() / 2))
    };
    contest.generate(len, |index, _| [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35].into_iter().fold(index as u32, mix))
}

/// Returns where each row starts, if it has up to `longest` entries, and the number of entries.
fn row_starts(contest: &mut Contest, rows: usize, longest: u32) -> Result<(Data<u32>, usize)> {
    let mut starts = vec![0; rows + 1];
    (0..rows).for_each(|row| starts[row + 1] = starts[row] + contest.rng.u32(..=longest));
    Ok((contest.upload(&starts)?, starts[rows] as usize))
}

fn span(starts: &[u32], row: usize) -> Range<usize> {
    starts[row] as usize..starts[row + 1] as usize
}
