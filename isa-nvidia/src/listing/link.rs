//! From a draft to its cubin: the target, the code, the symbols and the data.

use std::cmp::Reverse;
use std::collections::HashMap;

use object::elf::{STB_GLOBAL, STT_FUNC, STT_SECTION};
use warpsim_sim::module::Error;

use super::code::{Addresses, Encoded};
use super::draft::{Datum, Draft, Function};
use super::expression::Value;
use super::{Checked, Fault, Settings, fault, guess};
use crate::cubin::describe::{LACKS, LACKS_CONTROL_CODES, LACKS_PARAMETERS, LACKS_REGISTER_COUNT};
use crate::cubin::elf::Relocation;
use crate::cubin::kernels::ENTRY;
use crate::cubin::relocate::{self, ADDRESS_32, ADDRESS_64};
use crate::sass::{Arch, INSTRUCTION_BYTES};
use crate::{Target, Variant};

impl<'a> Draft<'a> {
    pub fn finish(
        mut self,
        settings: &Settings,
        warnings: &mut Vec<String>,
    ) -> Checked<'a, Vec<u8>> {
        self.place_labels()?;
        let functions = std::mem::take(&mut self.functions);
        let addresses =
            (functions.iter()).map(|it| guess::addresses(it, settings.origin, warnings));
        let addresses = addresses.collect::<Checked<Vec<_>>>()?;
        let (target, arch, code) = match self.chosen_target() {
            Some((target, at)) => {
                let error = Error::Unsupported(format!("{target} listings are not supported"));
                let arch = Arch::new(target.number).ok_or(Fault { at, error })?;
                (target, arch, self.encode_all(&functions, &addresses, arch)?)
            }
            None => {
                let (arch, code) = self.encode_for_any(&functions, &addresses)?;
                warnings.push(format!(
                    "it names no architecture, and reads as {arch}; if not, give the GPU"
                ));
                let (number, variant) = (arch.number(), Variant::Plain);
                (Target { number, variant }, arch, code)
            }
        };
        for (function, encoded) in functions.iter().zip(&code) {
            let data = &mut self.object.sections[function.section].data;
            if arch.is_maxwell() {
                let is_computed = self.data.iter().any(|it| it.section == function.section);
                if let Some((_, last)) = function.rows.last()
                    && (is_computed || data.iter().any(|&byte| byte != 0))
                {
                    return Err(fault(
                        last.text,
                        "there is no place for data beside this code",
                    ));
                }
                *data = arch.pack(&Vec::from_iter(encoded.words.iter().map(|it| it.1)));
            } else {
                for &(offset, word) in &encoded.words {
                    data[offset as usize..][..INSTRUCTION_BYTES]
                        .copy_from_slice(&word.to_le_bytes());
                }
            }
            for &(offset, expression, kind) in &encoded.symbolic {
                let mut value = self.evaluate(expression, Some(function.section))?;
                value.kind = value.kind.map(|kind| relocate::as_on(arch, kind));
                let kind = relocate::as_on(arch, kind);
                self.relocate(expression, function.section, offset, value, kind)?;
            }
        }
        let sections = functions.iter().map(|function| function.section);
        self.addresses = sections.zip(addresses).collect();
        for datum in std::mem::take(&mut self.data) {
            self.fill(datum)?;
        }
        self.define_symbols();
        let entries = self.object.symbols.iter().enumerate();
        let entries: HashMap<_, _> = entries
            .filter(|(_, symbol)| symbol.kind == STT_FUNC && symbol.offset == 0)
            .filter_map(|(index, symbol)| Some((symbol.section?, index)))
            .collect();
        for (function, encoded) in functions.iter().zip(&code) {
            let entry = entries.get(&function.section).copied();
            self.complete(function, encoded, entry, arch, settings, warnings);
        }
        self.object.old_abi |= arch.is_maxwell();
        Ok(self.object.write(target))
    }

    fn encode_all(
        &self,
        functions: &[Function<'a>],
        addresses: &[Addresses],
        arch: Arch,
    ) -> Checked<'a, Vec<Encoded<'a>>> {
        let pairs = functions.iter().zip(addresses);
        (pairs.map(|(function, addresses)| self.encode(function, addresses, arch))).collect()
    }

    /// For the likeliest architecture that has every instruction. If none has, the fault is that of
    /// the one which got furthest.
    fn encode_for_any(
        &self,
        functions: &[Function<'a>],
        addresses: &[Addresses],
    ) -> Checked<'a, (Arch, Vec<Encoded<'a>>)> {
        let mut furthest: Option<Fault> = None;
        for arch in guess::architectures(functions) {
            match self.encode_all(functions, addresses, arch) {
                Ok(code) => return Ok((arch, code)),
                Err(fault)
                    if (furthest.as_ref())
                        .is_some_and(|it| it.at.as_ptr() >= fault.at.as_ptr()) => {}
                Err(fault) => furthest = Some(fault),
            }
        }
        Err(furthest.expect("there are architectures"))
    }

    fn fill(&mut self, datum: Datum<'a>) -> Checked<'a> {
        let Datum {
            section,
            offset,
            bytes,
            expression,
        } = datum;
        let value = self.evaluate(expression, Some(section))?;
        let fits = matches!(i128::from(value.addend) >> (8 * bytes), 0 | -1);
        match (value.symbol, bytes) {
            (None, _) if fits => {
                let place = &mut self.object.sections[section].data[offset..][..bytes];
                place.copy_from_slice(&value.addend.to_le_bytes()[..bytes]);
                Ok(())
            }
            (Some(_), 4) => self.relocate(expression, section, offset as u64, value, ADDRESS_32),
            (Some(_), 8) => self.relocate(expression, section, offset as u64, value, ADDRESS_64),
            _ => Err(fault(expression, "this value does not fit its size")),
        }
    }

    fn relocate(
        &mut self,
        at: &'a str,
        section: usize,
        offset: u64,
        value: Value<'a>,
        usual_kind: u32,
    ) -> Checked<'a> {
        let name = value.symbol.ok_or_else(|| fault(at, "expected a symbol"))?;
        // A listing of code alone declares none of the functions that the driver provides.
        let is_known = self.symbols.contains_key(name) || self.find(name, None).is_some();
        let is_in_code = self.object.sections[section].is_code();
        let is_called = value.kind.is_none() && is_in_code && !name.starts_with('.');
        if !is_known && !is_called {
            let message = format!("`{name}` is not defined; list the whole module, with its data");
            return Err(fault(name, message));
        }
        let symbol = self.symbol(name);
        if !is_known {
            let symbol = &mut self.object.symbols[symbol];
            (symbol.kind, symbol.binding) = (STT_FUNC, STB_GLOBAL);
        }
        self.object.sections[section].relocations.push(Relocation {
            offset,
            kind: value.kind.unwrap_or(usual_kind),
            symbol,
            addend: Some(value.addend),
        });
        Ok(())
    }

    fn define_symbols(&mut self) {
        let mut ends = Vec::from_iter(self.object.sections.iter().map(|it| it.size()));
        for section in 0..ends.len() {
            let name = self.object.sections[section].name.as_str();
            if !self.symbols.contains_key(name) {
                self.object.add_section_symbol(section);
            }
        }
        for index in 0..self.object.symbols.len() {
            let symbol = &self.object.symbols[index];
            let place = self.find(&symbol.name, symbol.section);
            let is_section = self.sections.contains_key(&symbol.name);
            let symbol = &mut self.object.symbols[index];
            if let Some((section, offset)) = place {
                (symbol.section, symbol.offset) = (Some(section), offset);
            }
            if is_section {
                symbol.kind = STT_SECTION;
            }
        }
        // Without a size, a function runs to the next, and the first to the end of the section.
        let mut functions = Vec::from_iter(self.object.symbols.iter_mut());
        functions.retain(|symbol| symbol.kind == STT_FUNC);
        functions.sort_by_key(|symbol| (symbol.offset > 0, Reverse(symbol.offset)));
        for symbol in functions {
            if let Some(end) = symbol.section.map(|section| &mut ends[section]) {
                symbol.size = *end - symbol.offset;
                *end = if symbol.offset > 0 {
                    symbol.offset
                } else {
                    *end
                };
            }
        }
        for (symbol, expression) in std::mem::take(&mut self.sizes) {
            if let Ok(size) = self.evaluate(expression, self.object.symbols[symbol].section) {
                self.object.symbols[symbol].size = size.addend as u64;
            }
        }
    }

    /// Adds the symbol and the description that a kernel's text lacks, and notes what it lacked.
    fn complete(
        &mut self,
        function: &Function<'a>,
        encoded: &Encoded,
        entry: Option<usize>,
        arch: Arch,
        settings: &Settings,
        warnings: &mut Vec<String>,
    ) {
        let section = &self.object.sections[function.section];
        let (registers, size) = (section.registers, section.size());
        let name = section
            .name
            .strip_prefix(".text.")
            .unwrap_or("kernel")
            .to_owned();
        let entry = entry.unwrap_or_else(|| {
            let entry = self.add_kernel(function.section, "", name.clone());
            self.object.symbols[entry].size = size;
            entry
        });
        let mut lacks = 0;
        let is_kernel = self.object.symbols[entry].other & ENTRY != 0;
        if is_kernel && !self.sections.contains_key(&format!(".nv.info.{name}")) {
            let mut description = guess::description(function, &encoded.words, arch);
            let stated = settings.registers.or((registers > 0).then_some(registers));
            description.registers = stated.map_or(description.registers, u32::from);
            self.object.describe(entry, &description);
            lacks |= LACKS_PARAMETERS;
            let mut rows = function.rows.iter();
            if stated.is_none() && rows.any(|(_, row)| row.mnemonic() == "USETMAXREG") {
                lacks |= LACKS_REGISTER_COUNT;
            }
            if let Some(bank) = guess::other_bank(function) {
                warnings.push(format!(
                    "`{name}` reads constant bank {bank}, which the text does not fill; \
                     `nvdisasm` lists the banks, and a launch file can give them"
                ));
            }
        }
        let rows = function.rows.iter().map(|(_, row)| row);
        if let Some(bare) = rows.clone().find(|row| row.control().is_none()) {
            lacks |= LACKS_CONTROL_CODES;
            if rows.clone().any(|row| row.control().is_some()) {
                warnings.push(format!(
                    "`{}` has no control codes, so `{name}` runs as if it had none at all",
                    bare.text
                ));
            }
        }
        match self.sections.get(&format!("{LACKS}{name}")) {
            Some(&known) => {
                (self.object.sections[known].data.iter_mut()).for_each(|it| *it |= lacks)
            }
            None => self.object.mark_lacks(&name, lacks),
        }
    }
}
