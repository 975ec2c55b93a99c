//! Prints the condition of an `assert!` as rustc does in its message.

use quote::ToTokens;
use syn::Expr;

use super::scope::is_from_macro;

/// Gives the text of a condition, which is the only argument of `mac`. Rarer syntax is shown as it is written.
pub(super) fn condition_text(condition: &Expr, mac: &syn::Macro) -> String {
    print(condition).unwrap_or_else(|| arguments(mac).trim_end_matches([',', ' ']).to_owned())
}

/// Gives a macro's arguments on one line. The source has the user's spacing, which tokens have lost.
fn arguments(mac: &syn::Macro) -> String {
    let span = mac.delimiter.span().join();
    let has_comment = |text: &str| text.contains("//") || text.contains("/*");
    let written = span.source_text().filter(|text| !is_from_macro(span) && !has_comment(text));
    match written.as_deref().and_then(|text| text.get(1..text.len().checked_sub(1)?)) {
        Some(text) => text.trim().lines().map(str::trim).collect::<Vec<_>>().join(" "),
        None => mac.tokens.to_string(),
    }
}

fn print(expr: &Expr) -> Option<String> {
    Some(match expr {
        Expr::Lit(it) => it.to_token_stream().to_string(),
        Expr::Path(it) if it.qself.is_none() => tight(it),
        Expr::Group(it) => print(&it.expr)?,
        Expr::Paren(it) => format!("({})", print(&it.expr)?),
        Expr::Unary(it) => tight(&it.op) + &print(&it.expr)?,
        Expr::Binary(it) => format!("{} {} {}", print(&it.left)?, tight(&it.op), print(&it.right)?),
        Expr::Reference(it) if it.mutability.is_none() => format!("&{}", print(&it.expr)?),
        Expr::Cast(it) if matches!(*it.ty, syn::Type::Path(_)) => format!("{} as {}", print(&it.expr)?, tight(&it.ty)),
        Expr::Field(it) => format!("{}.{}", print(&it.base)?, tight(&it.member)),
        Expr::Index(it) => format!("{}[{}]", print(&it.expr)?, print(&it.index)?),
        Expr::Call(it) => format!("{}({})", print(&it.func)?, list(&it.args)?),
        Expr::MethodCall(it) => {
            format!("{}.{}{}({})", print(&it.receiver)?, it.method, tight(&it.turbofish), list(&it.args)?)
        }
        Expr::Array(it) => format!("[{}]", list(&it.elems)?),
        Expr::Tuple(it) => format!("({}{})", list(&it.elems)?, if it.elems.len() == 1 { "," } else { "" }),
        Expr::Range(it) => list(it.start.as_deref())? + &tight(&it.limits) + &list(it.end.as_deref())?,
        _ => return None,
    })
}

fn list<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Option<String> {
    Some(exprs.into_iter().map(print).collect::<Option<Vec<_>>>()?.join(", "))
}

/// Prints a path or an operator, with a space only after a comma or a semicolon.
fn tight(node: &impl ToTokens) -> String {
    node.to_token_stream().to_string().replace(' ', "").replace(',', ", ").replace(';', "; ")
}
