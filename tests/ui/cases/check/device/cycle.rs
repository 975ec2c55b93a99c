use kernel_runtime::prelude::*;

#[device]
struct Row<'a>(&'a Table<'a>);

#[device]
struct Table<'a>(&'a [Row<'a>]);

fn main() {}
