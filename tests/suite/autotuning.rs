//! `autotune`. Each test has a process and a cache of its own.

use std::{env, fs, path::Path};

use kernel_runtime::{Result, autotune, prelude::*, trace};

use crate::support::{alone, assert_fails, device, output_of};

#[kernel(STEP = [1, 2])]
fn add<const STEP: usize>(values: &mut [u32], counts: &[Atomic<u32>]) {
    for i in (0..STEP).map(|k| global_idx().x * STEP + k) {
        if i < values.len() {
            values[i] += 1;
            counts[values[i] as usize].fetch_add(1, Relaxed);
        }
    }
}

/// Runs `test` with a cache of its own, whose folder does not exist yet.
fn with_cache(test: impl FnOnce(&Path) -> Result<()>) {
    let root = tempfile::tempdir().unwrap();
    let folder = env::var("KERNEL_TEST_CACHE").unwrap_or_else(|_| format!("{}/a café", root.path().display()));
    alone(&[("KERNEL_TEST_CACHE", &folder), ("KERNEL_CACHE_DIR", &folder)], || test(folder.as_ref()));
}

/// Gives the choice, and whether there were trials.
fn tune(len: usize, candidates: &[(usize, usize)]) -> Result<((usize, usize), bool)> {
    let (dev, mut calls, mut counts) = (device(), 0, [0, 0]);
    let mut values = dev.zeros(len + 2)?;
    let (choice, launches) = trace(|| {
        autotune(&dev, candidates.iter().copied(), |(step, block), tuner| {
            calls += 1;
            let (mut values, grid) = (values.slice_mut(1..len + 1), Grid::new(len.div_ceil(step * block), block));
            match step {
                1 => tuner.launch(add::<1>(&mut values, &mut counts), grid),
                _ => tuner.launch(add::<2>(&mut values, &mut counts), grid),
            }
        })
    });
    let choice = choice?;
    assert_eq!((values.to_vec()?, counts), ([vec![0], vec![1; len], vec![0]].concat(), [0, len as u32]));
    assert_eq!(launches.len(), 1);
    Ok((choice, calls > candidates.len() + 1))
}

const CANDIDATES: [(usize, usize); 3] = [(1, 2048), (1, 32), (2, 64)];

#[test]
fn only_the_choice_runs_and_it_is_remembered_by_size() {
    with_cache(|folder| {
        let (choice, was_tried) = tune(100, &CANDIDATES)?;
        assert!(was_tried && choice != CANDIDATES[0]);
        assert_eq!(tune(100, &CANDIDATES)?, (choice, false));
        assert!(tune(101, &CANDIDATES)?.1 && tune(100, &CANDIDATES[1..])?.1);
        assert_eq!(fs::read_dir(folder.join("autotune-1")).unwrap().count(), 3);
        assert_fails(tune(100, &CANDIDATES[..1]), "too large");
        assert_fails(tune(100, &[]), "no candidates");
        Ok(())
    });
}

#[test]
fn a_later_process_reads_the_choice_unless_it_is_damaged() {
    let root = tempfile::tempdir().unwrap();
    let folder = env::var("KERNEL_TEST_CACHE").unwrap_or_else(|_| root.path().display().to_string());
    let run = |case: &str, expected: Option<usize>| {
        alone(&[("KERNEL_TEST_CACHE", &folder), ("KERNEL_CACHE_DIR", &folder), ("CASE", case)], || {
            let (choice, was_tried) = tune(100, &CANDIDATES)?;
            assert_eq!((!was_tried).then_some(choice), expected.map(|index| CANDIDATES[index]));
            Ok(())
        });
    };
    run("new", None);
    for (entry, expected) in [("1\n", Some(1)), ("2\n", Some(2)), ("2", None), ("", None), ("3\n", None), ("é\n", None)]
    {
        // In the processes that `run` starts, this folder is empty.
        for file in fs::read_dir(root.path().join("autotune-1")).into_iter().flatten() {
            fs::write(file.unwrap().path(), entry).unwrap();
        }
        run(entry, expected);
    }
}

#[test]
fn a_folder_that_cannot_be_written_does_no_harm() {
    with_cache(|folder| {
        fs::write(folder, "a file is in the way").unwrap();
        assert!(tune(100, &CANDIDATES)?.1 && !tune(100, &CANDIDATES)?.1);
        Ok(())
    });
}

#[test]
fn a_panic_is_reported_once_and_a_recording_is_refused() {
    with_cache(|folder| {
        let dev = device();
        let (mut values, mut counts) = (dev.upload(&[7])?, dev.zeros(2)?);
        let mut tune = |stream: &kernel_runtime::Stream| {
            autotune(stream, [32, 64], |block, tuner| {
                tuner.launch(add::<1>(&mut values, &mut counts), Grid::new(1, block))
            })
        };
        let stream = dev.stream()?;
        assert_fails(stream.record(|stream| tune(stream).map(drop)), "`autotune` is not possible while a graph");
        tune(&stream)?;
        assert_fails(dev.synchronize(), "the len is 2 but the index is 8");
        assert!(!folder.exists());
        dev.synchronize()
    });
}

#[test]
fn trials_print_nothing() {
    #[kernel]
    fn greet(from: usize) {
        if global_idx().x == from {
            println!("hello");
        }
    }
    let work = || autotune(&device(), [1, 2], |block, tuner| tuner.launch(greet(0), Grid::new(1, block))).map(drop);
    with_cache(|_| {
        output_of(work).inspect(|(out, errors)| assert_eq!((&**out, &**errors), ("hello\n", "")));
        Ok(())
    });
}
