//! The least debug information from which LLVM writes a line table. It changes no instruction.

use rustc_hash::FxHashMap;

use super::{Function, Node};
use crate::source::Loc;

pub(super) struct Lines {
    pub(super) scope: Node,
    /// The place that the next instructions get.
    pub(super) current: Node,
    known: FxHashMap<u32, Node>,
}

impl Function {
    /// Gives every instruction from here on a line, at first this one. All are in one file with no name, since a line
    /// is the number of one of the kernel's [`Places`](crate::back::Places).
    pub(in crate::back::llvm) fn start_lines(&mut self, at: Loc) {
        let file = self.add_node("!DIFile(filename: \"kernel\", directory: \"\")".to_owned());
        let flags = if self.is_llvm7() {
            "isDefinition: true, isOptimized: true"
        } else {
            "spFlags: DISPFlagDefinition | DISPFlagOptimized"
        };
        let unit = self.add_node(format!(
            "distinct !DICompileUnit(language: DW_LANG_Rust, file: {file}, isOptimized: true, \
             emissionKind: DebugDirectivesOnly)"
        ));
        let scope = self.add_node(format!(
            "distinct !DISubprogram(name: \"{}\", file: {file}, line: {line}, scopeLine: {line}, \
             type: !DISubroutineType(types: !{{}}), {flags}, unit: {unit})",
            self.name,
            line = at.line
        ));
        let version = self.node("i32 2, !\"Debug Info Version\", i32 3");
        self.add_item(format!("!llvm.dbg.cu = !{{{unit}}}\n!llvm.module.flags = !{{{version}}}"));
        self.lines = Some(Lines { scope, current: scope, known: FxHashMap::default() });
        self.move_to(at);
    }

    pub(in crate::back::llvm) fn move_to(&mut self, at: Loc) {
        let Some(mut lines) = self.lines.take() else { return };
        let location = || self.add_node(format!("!DILocation(line: {}, scope: {})", at.line, lines.scope));
        lines.current = *lines.known.entry(at.line).or_insert_with(location);
        self.lines = Some(lines);
    }
}
