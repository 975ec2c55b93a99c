//! A variant for tensors whose last axis is contiguous, as most are. It indexes them as cheaply as slices.

use super::{clean_up, edit::Substitution, prove};
use crate::ir::*;

/// `None` if the kernel indexes no tensor.
pub(super) fn variant(general: &Kernel) -> Option<(Kernel, Conditions)> {
    let inner = general.axes.iter().filter(|axis| axis.is_inner).map(|axis| axis.stride);
    let used = inner.clone().next().map(|_| general.used_values())?;
    let mut kernel = general.clone();
    let strides: Vec<_> = inner.filter(|&stride| used.contains_idx(kernel.param(stride))).collect();
    let (mut substitution, one) = (Substitution::default(), kernel.constant(Const::u64(1)));
    strides.iter().for_each(|&stride| substitution.insert(kernel.param(stride), one));
    if !substitution.apply(&mut kernel) {
        return None;
    }
    clean_up(&mut kernel);
    let (kernel, mut conditions) = prove::run(&mut kernel).unwrap_or((kernel, Conditions::default()));
    for stride in strides {
        let (text, at) = (format!("{} == 1", kernel.params[stride].name), kernel.at);
        let [stride, one] = [Term::Param(stride), Term::Const(1)].map(|term| conditions.terms.alloc(term));
        let test = Test::All(vec![Test::AtMost(stride, one), Test::AtMost(one, stride)]);
        conditions.required.insert(0, Condition { test, at, text });
    }
    Some((kernel, conditions))
}
