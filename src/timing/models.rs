//! The files of figures that time each GPU: those in `gpus/`, and a user's own.

use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;
use std::sync::Mutex;

use serde::Deserialize;
use toml::{Table, Value};
use warpsim_sim::timing::Model;

use crate::error::input;
use crate::{Error, Gpu, Result, gpus, words};

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../gpus/", $name, ".toml")))),*] };
}

const FILES: &[(&str, &str)] =
    files!("titanx" "v100" "a100" "rtx4090" "h100" "b200" "rtx5090" "vega64" "mi250x" "mi300x");

const MOST_MIB: u64 = 1;
const MOST_MULTIPROCESSORS: u16 = 4096;

/// The users' files that have been read. Like the built-in GPUs, they last as long as the process.
static CUSTOM: Mutex<Vec<(&Gpu, Model, String)>> = Mutex::new(Vec::new());

/// A GPU's figures.
pub(crate) struct Figures {
    pub model: Model,
    /// The GPU that they are for, if that is another.
    pub borrowed_from: Option<&'static str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Head {
    version: Option<u32>,
    gpu: Option<String>,
    like: Option<String>,
    #[serde(default)]
    stands_for: Vec<String>,
    multiprocessors: Option<NonZeroU16>,
    clock_mhz: Option<NonZeroU16>,
}

/// A file's own keys, and its tables over those of the model that it is like.
fn parse(text: &str) -> Result<(Head, Table)> {
    let whole: Table = text.parse().map_err(bad)?;
    let (tables, keys): (Table, Table) = whole
        .into_iter()
        .partition(|(key, value)| value.is_table() || key == "caches");
    let head: Head = keys.try_into().map_err(bad)?;
    if let Some(version) = head.version.filter(|&version| version != 1) {
        return Err(input!(
            "its version is {version}, and this warpsim reads version 1"
        ));
    }
    let Some(like) = &head.like else {
        return Ok((head, tables));
    };
    let mut base = parse(text_of(like)?)?.1;
    merge(&mut base, tables);
    Ok((head, base))
}

fn bad(error: toml::de::Error) -> Error {
    Error::Input(error.to_string().trim_end().to_owned())
}

fn merge(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(over)) => merge(inner, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

fn model(tables: Table) -> Result<Model> {
    let model: Model = tables.try_into().map_err(bad)?;
    model.check().map_err(|rule| input!("{rule}"))?;
    Ok(model)
}

/// The text of a built-in model, to copy and edit.
pub fn text_of(name: &str) -> Result<&'static str> {
    let file = FILES.iter().find(|file| file.0.eq_ignore_ascii_case(name));
    file.map(|file| file.1).ok_or_else(|| {
        Error::Input(words::unknown(
            "timing model",
            name,
            FILES.iter().map(|file| file.0),
        ))
    })
}

pub(crate) fn of(gpu: &Gpu) -> Result<Figures> {
    let custom = CUSTOM.lock().expect("no thread panics with it");
    if let Some((_, model, _)) = custom.iter().find(|known| std::ptr::eq(known.0, gpu)) {
        return Ok(Figures {
            model: model.clone(),
            borrowed_from: None,
        });
    }
    for &(name, text) in FILES {
        let (head, tables) = parse(text)?;
        if head.stands_for.iter().any(|arch| arch == gpu.arch) {
            let model = scaled(model(tables)?, gpus::named(name)?, gpu);
            return Ok(Figures {
                model,
                borrowed_from: (name != gpu.name).then_some(name),
            });
        }
    }
    Err(Error::Unsupported(format!(
        "there is no timing model for {}",
        gpu.arch
    )))
}

/// One product's figures, with the caches and the memory in proportion to another's nominal ones.
fn scaled(mut model: Model, from: &Gpu, to: &Gpu) -> Model {
    let scale = |figure: u32, of: fn(&Gpu) -> u64| (u64::from(figure) * of(to) / of(from)) as u32;
    let l2 = &mut model.caches[0];
    l2.kib = NonZeroU32::new(scale(l2.kib.get(), |gpu| gpu.l2_bytes.into())).unwrap_or(l2.kib);
    if l2.copies.get() == 1 {
        l2.slices =
            NonZeroU16::new(scale(l2.slices.get().into(), |gpu| gpu.multiprocessors.into()) as u16)
                .unwrap_or(NonZeroU16::MIN);
    }
    let rate = &mut model.dram.gigabytes_per_second;
    let nominal = |gpu: &Gpu| u64::from(gpu.memory_clock_mhz) * u64::from(gpu.memory_bus_bits);
    *rate = NonZeroU32::new(scale(rate.get(), nominal)).unwrap_or(*rate);
    model
}

/// The GPU that a user's file describes.
pub(crate) fn open(path: &Path) -> Result<&'static Gpu> {
    let text = crate::input::text(path, "a GPU model", MOST_MIB)?;
    custom(&path.display().to_string(), &text).map_err(|error| error.at(path.display()))
}

/// The text of the user's file that a GPU came from, if it did.
pub(crate) fn custom_text(gpu: &Gpu) -> Option<String> {
    let custom = CUSTOM.lock().expect("no thread panics with it");
    let found = custom.iter().find(|known| std::ptr::eq(known.0, gpu));
    found.map(|known| known.2.clone())
}

/// The GPU that the text of such a file describes.
pub(crate) fn custom(name: &str, text: &str) -> Result<&'static Gpu> {
    let (head, tables) = parse(text)?;
    let product = head
        .gpu
        .or(head.like)
        .ok_or_else(|| input!("it needs `gpu`, the product whose limits it has"))?;
    let product = gpus::built_in(&product)?;
    if head
        .multiprocessors
        .is_some_and(|count| count.get() > MOST_MULTIPROCESSORS)
    {
        return Err(input!(
            "`multiprocessors` is at most {MOST_MULTIPROCESSORS}"
        ));
    }
    let model = model(tables)?;
    let gpu: &Gpu = Box::leak(Box::new(Gpu {
        name: name.to_owned().leak(),
        multiprocessors: head
            .multiprocessors
            .map_or(product.multiprocessors, |count| count.get().into()),
        clock_mhz: head
            .clock_mhz
            .map_or(product.clock_mhz, |clock| clock.get().into()),
        ..product.clone()
    }));
    CUSTOM
        .lock()
        .expect("no thread panics with it")
        .push((gpu, model, text.into()));
    Ok(gpu)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gpu_has_figures_and_each_file_is_its_gpus_own() {
        for gpu in gpus::all() {
            let own = FILES.iter().any(|file| file.0 == gpu.name);
            assert_eq!(
                of(gpu).unwrap().borrowed_from.is_none(),
                own,
                "{}",
                gpu.name
            );
        }
    }
}
