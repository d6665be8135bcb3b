//! Small changes to a good file.

use fastrand::Rng;

/// What means something in any text.
const PIECES: &str =
    "0x 1e999 nan - + ( ) @ ! , ; : [ ] { } | \" ' = . < # \n \t \r \u{a0} é \u{feff}";
/// Those at the edges of the usual types.
const NUMBERS: &str = "0 1 2 3 7 -1 63 64 127 254 255 256 1000 65535 65536 0x7fffffff 2147483648 \
    4294967295 4294967296 9223372036854775807 0x8000000000000000 18446744073709551615";

/// A copy of a binary file with one to three changes.
pub fn bytes(file: &[u8], random: &mut Rng) -> Vec<u8> {
    repeat(file, random, change_bytes)
}

/// The same for text. `pieces` are the words of its language, with spaces between them and
/// `␣` for a space within one.
pub fn text(file: &[u8], pieces: &str, random: &mut Rng) -> Vec<u8> {
    repeat(file, random, |file, random| {
        let pieces = [pieces, PIECES, NUMBERS][random.usize(..3)];
        let piece = random.choice(Vec::from_iter(pieces.split(' '))).unwrap();
        match pieces == NUMBERS {
            true => change_number(file, piece, random),
            false => change_text(file, &piece.replace('␣', " "), random),
        }
    })
}

fn repeat(file: &[u8], random: &mut Rng, change: impl Fn(&mut Vec<u8>, &mut Rng)) -> Vec<u8> {
    let mut file = file.to_vec();
    for _ in 0..[1, 1, 1, 2, 2, 3][random.usize(..6)] {
        if !file.is_empty() {
            change(&mut file, random);
        }
    }
    file
}

/// Headers and tables are at the ends of a file, and hold aligned numbers.
fn change_bytes(file: &mut Vec<u8>, random: &mut Rng) {
    let reach = 1 << random.u32(6..13);
    let near = random.usize(..file.len().min(reach));
    let at = [near, file.len() - 1 - near, random.usize(..file.len())][random.usize(..3)];
    let (length, small) = (file.len() as u64, random.u64(..64));
    let edges = [0, 1, !0, !0 >> 1, 1 << 31, 1 << 29, length, small];
    match random.u8(..32) {
        0 => file.truncate(at),
        1..12 => file[at] ^= 1 << random.u8(..8),
        _ => {
            let (size, value) = (1 << random.u8(..4), random.choice(edges).unwrap());
            let place = file[at / size * size..].iter_mut().take(size);
            (place.zip(value.to_le_bytes())).for_each(|(old, new)| *old = new);
        }
    }
}

/// Such a file is most often still well formed, and so is read further.
fn change_number(file: &mut Vec<u8>, number: &str, random: &mut Rng) {
    let starts = |&at: &usize| file[at].is_ascii_digit() && !file[at - 1].is_ascii_hexdigit();
    let starts = (1..file.len())
        .filter(starts)
        .filter(|at| file[at - 1] != b'x');
    if let Some(start) = random.choice(Vec::from_iter(starts)) {
        let digits = file[start..]
            .iter()
            .take_while(|it| it.is_ascii_alphanumeric());
        file.splice(start..start + digits.count(), number.bytes());
    }
}

fn change_text(file: &mut Vec<u8>, piece: &str, random: &mut Rng) {
    let is_of_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    // Most of a listing is spaces, where a change would say little.
    let mut place = || {
        let at = random.usize(..file.len());
        let at = at + file[at..].iter().position(|&it| it != b' ').unwrap_or(0);
        let start = file[..at].iter().rposition(|it| !is_of_word(it));
        let end = file[at..].iter().position(|it| !is_of_word(it));
        (at, start.map_or(0, |it| it + 1)..at + end.unwrap_or(0))
    };
    let ((at, word), (from, other_word)) = (place(), place());
    let line = at + file[at..].iter().position(|&it| it == b'\n').unwrap_or(0);
    let other_line = file[from..].split_inclusive(|&it| it == b'\n').nth(1);
    let (range, new) = match random.u8(..64) {
        0 => (at..file.len(), Vec::new()),
        1 => (0..at, Vec::new()),
        // This finds recursion with no limit, and work that grows with the square of the length.
        2 => (word, piece.repeat(20_000).into()),
        3 => {
            let end = file.len().min(at + random.usize(1..16));
            (at..at, file[at..end].repeat(20_000))
        }
        4..8 => (at..line, Vec::new()),
        8..12 => (at..at + 1, vec![random.u8(1..)]),
        12..22 => (line..line, [b"\n", other_line.unwrap_or_default()].concat()),
        22..32 => (word, file[other_word].to_vec()),
        32..40 => (at..at, piece.into()),
        _ => (word, piece.into()),
    };
    file.splice(range, new);
}
