//! From text to a tree.

use super::Value;
use crate::Result;
use crate::number::{self, Type};

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
/// It bounds the depth of recursion.
const MOST_TOKENS: usize = 128;

#[derive(Clone, Debug)]
pub enum Expression {
    Number(Value),
    /// One that starts with `$` is never the source's.
    Name(String),
    Index(Box<[Expression; 2]>),
    Member(Box<Expression>, String),
    Unary(char, Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    /// The same bits as another type.
    As(Box<Expression>, Type),
    /// C's conversion to a type, or to a pointer to one.
    Cast(Box<Expression>, Type, bool),
}

fn tokens(text: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (text.trim(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_number = rest
            .strip_prefix('.')
            .unwrap_or(rest)
            .starts_with(|c: char| c.is_ascii_digit());
        let is_word = |c: char| c.is_alphanumeric() || "_$".contains(c) || is_number && c == '.';
        let word = |from: usize| {
            rest[from..]
                .find(|c| !is_word(c))
                .map_or(rest.len(), |at| from + at)
        };
        let mut operators = LEVELS.iter().copied().flatten().chain(&["->"]);
        let length = match word(0) {
            0 if operators.any(|it| it.len() == 2 && rest.starts_with(it)) => 2,
            0 => first.len_utf8(),
            // The sign of an exponent.
            end if is_number
                && rest[..end]
                    .strip_suffix('e')
                    .is_some_and(|it| it.parse::<f64>().is_ok())
                && rest[end..].starts_with(['-', '+']) =>
            {
                word(end + 1)
            }
            end => end,
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The tokens that are left, last first.
struct Parser<'a>(Vec<&'a str>);

impl Parser<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.0.pop_if(|next| *next == token).is_some()
    }

    fn closed_by(&mut self, end: &str) -> Result<Expression> {
        let inner = self.binary(0)?;
        self.take(end)
            .then_some(inner)
            .ok_or_else(|| input!("a `{end}` is missing"))
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = LEVELS.get(level) else {
            return self.operand();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|it| self.take(it)) {
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    /// After a `(`: a type, whether it is pointed to, and the `)`, if an operand follows them.
    fn cast(&mut self) -> Option<(Type, bool)> {
        let close = self.0.iter().rposition(|&token| token == ")")?;
        let words = self.0[close + 1..].iter().rev().copied();
        let name = Vec::from_iter(words.filter(|&word| word != "const")).join(" ");
        let pointee = name.strip_suffix(" *");
        let ty = Type::named(pointee.unwrap_or(&name))
            .ok()
            .filter(|_| close > 0)?;
        self.0.truncate(close);
        Some((ty, pointee.is_some()))
    }

    fn operand(&mut self) -> Result<Expression> {
        let token = self.0.pop().ok_or_else(|| input!("a value is missing"))?;
        let mut operand = match token.chars().next().unwrap_or_default() {
            operator @ ('-' | '!' | '~' | '*' | '&') if token.len() == 1 => {
                return Ok(Expression::Unary(operator, Box::new(self.operand()?)));
            }
            '(' if let Some((ty, is_pointer)) = self.cast() => {
                return Ok(Expression::Cast(Box::new(self.operand()?), ty, is_pointer));
            }
            '(' => self.closed_by(")")?,
            '0'..='9' | '.' => Expression::Number(
                match number::parse(token.trim_end_matches(['u', 'U', 'l', 'L'])) {
                    Ok(bits) => Value::of(bits, Type::I64),
                    Err(_) => match token.strip_suffix(['f', 'F']) {
                        Some(single) => single.parse::<f32>().map(|it| Value::real(it.into())),
                        None => token.parse().map(Value::real),
                    }
                    .map_err(|_| input!("`{token}` is not a number"))?,
                },
            ),
            first if first.is_alphabetic() || "_$".contains(first) => {
                Expression::Name(token.into())
            }
            _ => return Err(input!("`{token}` is no value")),
        };
        while let Some(sign) = self.0.pop_if(|it| matches!(*it, "[" | "." | "->" | ":")) {
            let mut word = || {
                self.0
                    .pop()
                    .ok_or_else(|| input!("a name is missing after `{sign}`"))
            };
            operand = match sign {
                "[" => Expression::Index(Box::new([operand, self.closed_by("]")?])),
                ":" => Expression::As(operand.into(), Type::named(word()?)?),
                _ => Expression::Member(operand.into(), word()?.into()),
            };
        }
        Ok(operand)
    }
}

impl Expression {
    pub fn parse(text: &str) -> Result<Expression> {
        let mut parser = Parser(tokens(text));
        if parser.0.len() > MOST_TOKENS {
            return Err(input!(
                "an expression has at most {MOST_TOKENS} words and signs"
            ));
        }
        parser.0.reverse();
        let expression = parser.binary(0)?;
        parser.0.pop().map_or(Ok(expression), |stray| {
            Err(input!("`{stray}` is out of place"))
        })
    }

    /// The names in it, but for those of members.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Expression::Number(_) => Vec::new(),
            Expression::Name(name) => vec![name],
            Expression::Index(sides) | Expression::Binary(_, sides) => {
                sides.iter().flat_map(Expression::names).collect()
            }
            Expression::Member(inner, _)
            | Expression::Unary(_, inner)
            | Expression::As(inner, _)
            | Expression::Cast(inner, ..) => inner.names(),
        }
    }
}
