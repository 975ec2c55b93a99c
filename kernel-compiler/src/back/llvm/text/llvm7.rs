//! The dialect that libNVVM reads: LLVM 7's, without some of its intrinsics.
//!
//! Its pointers have types. Ours all point to bytes, and are cast for each access. It has no `bfloat`, and libNVVM
//! fails on some uses of `half`, so an `i16` holds either. All keep their usual spelling until [`respell_types`].

use std::fmt::{self, Display};

use super::{Function, Operand, Type, list};

#[derive(Clone, Copy)]
pub(in crate::back::llvm) struct Llvm7 {
    pub(in crate::back::llvm) ftz: bool,
    /// Whether the architecture converts to `bf16`.
    pub(in crate::back::llvm) has_bf16: bool,
}

/// Rewrites a module's pointer and half types for LLVM 7. Strings and longer words hold the user's text, and stay.
pub(super) fn respell_types(module: &str) -> String {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"_.@%$".contains(c);
    let respell = |code: &str| {
        let mut pieces = code.split("ptr addrspace(");
        let mut typed = pieces.next().unwrap_or_default().to_owned();
        pieces.for_each(|piece| typed.extend(["i8 addrspace(", &piece.replacen(')', ")*", 1)]));
        if !typed.contains("bfloat") && !typed.contains("half") {
            return typed;
        }
        let word = |word: &str| match word.trim_end_matches(is_gap) {
            ty @ ("bfloat" | "half") => word.replace(ty, "i16"),
            _ => word.to_owned(),
        };
        typed.split_inclusive(is_gap).map(word).collect()
    };
    let pieces = module.split_inclusive('"').enumerate();
    pieces.map(|(index, piece)| if index % 2 == 0 { respell(piece) } else { piece.to_owned() }).collect()
}

impl Function {
    /// Adds an entry to `nvvm.annotations`, where later dialects have a function attribute.
    pub(in crate::back::llvm) fn annotate(&mut self, key: &'static str, value: u32) {
        self.annotations.push((key, value));
    }

    pub(super) fn write_annotations(&mut self) {
        if self.is_llvm7() {
            let pairs =
                [("kernel", 1)].iter().chain(&self.annotations).map(|(key, value)| format!("!\"{key}\", i32 {value}"));
            let kernel = format!("void ({})* @{}", list(self.params.iter().map(|it| &it.0)), self.name);
            let node = self.node(format!("{kernel}, {}", list(pairs)));
            // Or link-time optimisation deletes it.
            let used = format!("[1 x i8*] [i8* bitcast ({kernel} to i8*)]");
            self.add_item(format!("@llvm.used = appending global {used}, section \"llvm.metadata\""));
            self.add_item(format!("!nvvm.annotations = !{{{node}}}"));
        }
    }

    /// Spells `address`, with its type, as the operand of an access to a `pointee`.
    pub(super) fn pointer_to(&mut self, pointee: impl Display, address: Operand) -> String {
        if !self.is_llvm7() {
            return address.to_string();
        }
        let ty = format!("{pointee} addrspace({})*", address.ty.address_space());
        format!("{ty} {}", self.compute(address.ty, format_args!("bitcast {address} to {ty}")).bare())
    }

    /// Appends an instruction that gives a pointer to a `pointee`.
    pub(super) fn byte_pointer(&mut self, ty: Type, pointee: impl Display, instruction: fmt::Arguments<'_>) -> Operand {
        let pointer = self.compute(ty, instruction);
        match self.llvm7 {
            None => pointer,
            Some(_) => self.compute(
                ty,
                format_args!("bitcast {pointee} addrspace({})* {} to {ty}", ty.address_space(), pointer.bare()),
            ),
        }
    }

    /// Freezes a value by moving it in inline PTX. The optimiser cannot see through that, and the assembler removes it.
    pub(super) fn freeze_in_llvm7(&mut self, a: Operand) -> Operand {
        let (class, bits) = match a.ty {
            Type::I128 => {
                let halves = self.halves(a).map(|half| self.freeze(half));
                return self.join(halves);
            }
            Type::I8 => {
                let wide = self.resize(a, Type::I16);
                let frozen = self.freeze(wide);
                return self.resize(frozen, a.ty);
            }
            Type::I16 | Type::Half | Type::BFloat => ('h', 16),
            Type::Float => ('f', 32),
            Type::Double => ('d', 64),
            Type::I64 | Type::Ptr(_) => ('l', 64),
            Type::Int(_) => ('r', 32),
        };
        self.pure_ptx(a.ty, &format!("mov.b{bits} $0, $1;"), &format!("={class},{class}"), &[a])
    }

    fn pure_ptx(&mut self, result: Type, code: &str, classes: &str, args: &[Operand]) -> Operand {
        self.compute(
            result,
            format_args!("call {result} asm \"{code}\", \"{classes}\"({}) nounwind readnone", list(args)),
        )
    }

    pub(super) fn negate_in_llvm7(&mut self, a: Operand) -> Operand {
        let sign = 1u128 << (a.ty.bits() - 1);
        if a.ty.bits() == 16 { self.on_bits("xor", a, sign) } else { self.binary("fsub", a.ty.constant(sign), a) }
    }

    fn on_bits(&mut self, opcode: &str, a: Operand, mask: u128) -> Operand {
        let bits = self.bits_of(a);
        let bits = self.binary(opcode, bits, bits.ty.constant(mask));
        self.cast("bitcast", bits, a.ty)
    }

    /// Emits a stand-in for an intrinsic that libNVVM lacks, and gives `None` for one that it has.
    pub(super) fn replace_intrinsic(&mut self, dialect: Llvm7, name: &str, args: &[Operand]) -> Option<Operand> {
        let a = args[0];
        let mut pick = |test| {
            let first = self.compare(test, a, args[1]);
            Some(self.select(first, a, args[1]))
        };
        let theirs = match name {
            "smin" => return pick("icmp slt"),
            "smax" => return pick("icmp sgt"),
            "umin" => return pick("icmp ult"),
            "umax" => return pick("icmp ugt"),
            "abs" => {
                let negated = self.binary("sub", a.ty.constant(0u8), a);
                return Some(self.overloaded("smax", &[a, negated]));
            }
            "ctpop" | "ctlz" | "cttz" | "bswap" | "bitreverse" if a.ty == Type::I128 => {
                return Some(self.by_halves(name, args));
            }
            "fma" if a.ty == Type::Half => {
                return Some(self.pure_ptx(a.ty, "fma.rn.f16 $0, $1, $2, $3;", "=h,h,h,h", args));
            }
            "fabs" if a.ty.bits() == 16 => return Some(self.on_bits("and", a, 0x7fff)),
            "fabs" | "floor" | "ceil" | "trunc" => name,
            "roundeven" => "round",
            "minimumnum" => "fmin",
            "maximumnum" => "fmax",
            _ => return None,
        };
        let suffix = match a.ty {
            Type::Double => "d",
            _ if dialect.ftz => "ftz.f",
            _ => "f",
        };
        Some(self.intrinsic(format_args!("nvvm.{theirs}.{suffix}"), a.ty, args))
    }

    fn by_halves(&mut self, name: &str, args: &[Operand]) -> Operand {
        let [low, high] = self.halves(args[0]).map(|half| self.overloaded(name, &[&[half], &args[1..]].concat()));
        let (first, second) = match name {
            "bswap" | "bitreverse" => return self.join([high, low]),
            "ctlz" => (high, low),
            _ => (low, high),
        };
        let mut count = self.binary("add", first, second);
        if name != "ctpop" {
            let goes_on = self.compare("icmp eq", first, Type::I64.constant(64u8));
            count = self.select(goes_on, count, first);
        }
        self.resize(count, Type::I128)
    }

    /// Splits an `i128` into its low half and its high half.
    fn halves(&mut self, a: Operand) -> [Operand; 2] {
        [a, self.binary("lshr", a, a.ty.constant(64u8))].map(|half| self.resize(half, Type::I64))
    }

    fn join(&mut self, halves: [Operand; 2]) -> Operand {
        let [low, high] = halves.map(|half| self.resize(half, Type::I128));
        let high = self.binary("shl", high, high.ty.constant(64u8));
        self.binary("or", high, low)
    }
}

/// Arithmetic on `half` and `bfloat`, which this dialect lacks.
impl Function {
    pub(super) fn lacks(&self, ty: Type) -> bool {
        matches!(ty, Type::Half | Type::BFloat) && self.is_llvm7()
    }

    pub(super) fn binary_of_halves(&mut self, opcode: &str, args: [Operand; 2]) -> Operand {
        if let (Type::Half, "fadd" | "fsub" | "fmul") = (args[0].ty, opcode) {
            return self.pure_ptx(Type::Half, &format!("{}.rn.f16 $0, $1, $2;", &opcode[1..]), "=h,h,h", &args);
        }
        // An `f32` has over twice the digits, so rounding twice does no harm.
        let [a, b] = args.map(|a| self.extend_half(a, Type::Float));
        let result = self.binary(opcode, a, b);
        self.round_to_half(result, args[0].ty)
    }

    pub(super) fn extend_half(&mut self, a: Operand, to: Type) -> Operand {
        let single = if a.ty == Type::Half {
            self.pure_ptx(Type::Float, "cvt.f32.f16 $0, $1;", "=f,h", &[a])
        } else {
            let bits = self.bits_of(a);
            let bits = self.resize(bits, Type::I32);
            let bits = self.binary("shl", bits, Type::I32.constant(16u8));
            self.cast("bitcast", bits, Type::Float)
        };
        self.cast("fpext", single, to)
    }

    pub(super) fn round_to_half(&mut self, a: Operand, to: Type) -> Operand {
        let a = if a.ty == Type::Double { self.round_to_odd(a) } else { a };
        if to == Type::Half || self.llvm7.is_some_and(|dialect| dialect.has_bf16) {
            return self.pure_ptx(to, &format!("cvt.rn.{}.f32 $0, $1;", to.suffix()), "=h,f", &[a]);
        }
        let (bits, number) = (self.bits_of(a), |number: u32| Type::I32.constant(number));
        let kept = self.binary("lshr", bits, number(16));
        let is_odd = self.binary("and", kept, number(1));
        let half = self.binary("add", is_odd, number(0x7fff));
        let rounded = self.binary("add", bits, half);
        let rounded = self.binary("lshr", rounded, number(16));
        let is_nan = self.compare("fcmp uno", a, a);
        let rounded = self.select(is_nan, number(0x7fff), rounded);
        let rounded = self.resize(rounded, Type::I16);
        self.cast("bitcast", rounded, Type::BFloat)
    }

    /// Rounds an `f64` to odd, giving an `f32` that rounds to a half as the `f64` would.
    fn round_to_odd(&mut self, a: Operand) -> Operand {
        let cut = self.pure_ptx(Type::Float, "cvt.rz.f32.f64 $0, $1;", "=f,d", &[a]);
        let (kept, odd) = (self.cast("fpext", cut, Type::Double), self.on_bits("or", cut, 1));
        let is_inexact = self.compare("fcmp one", kept, a);
        self.select(is_inexact, odd, cut)
    }
}
