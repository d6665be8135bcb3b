//! The page's pictures, in SVG.

use indicatif::HumanCount;
use maud::{Markup, html};

use super::{Span, TimedLaunch};

/// A row for each warp, coloured by what it waits for.
pub(super) fn timeline(spans: &[Span]) -> Markup {
    const WIDTH: f64 = 1100.0;
    const LEFT: f64 = 56.0;
    let warps = spans
        .iter()
        .map(|span| span.warp)
        .max()
        .map_or(1, |last| last.saturating_add(1).min(256));
    let (end, pitch) = (
        spans.iter().map(|span| span.end).max().unwrap_or(1).max(1),
        (320 / warps).clamp(4, 16),
    );
    let x = |cycle: u64| LEFT + (WIDTH - LEFT - 30.0) * cycle as f64 / end as f64;
    let height = warps * pitch;
    html! {
        svg.timeline viewBox={ "0 0 " (WIDTH) " " (height + 22) } role="img" aria-label="Timeline of warps" {
            @for warp in (0..warps).step_by(16_u32.div_ceil(pitch) as usize) {
                text x="0" y=(warp * pitch + 9) { "warp " (warp) }
            }
            @for span in spans.iter().filter(|span| span.warp < warps) {
                rect class=(span.reason) x=(format!("{:.1}", x(span.start))) y=(span.warp * pitch)
                    width=(format!("{:.1}", (x(span.end) - x(span.start)).max(0.3))) height=(pitch - 1) {
                    title { (span.reason) ", cycles " (span.start) " to " (span.end) ", before " (format!("{:04x}", span.address)) }
                }
            }
            @for cycle in (0..=5).map(|step| end / 5 * step) {
                text.middle x=(format!("{:.1}", x(cycle))) y=(height + 16) { (HumanCount(cycle)) @if cycle == 0 { " cycles" } }
            }
        }
    }
}

/// The launch under the GPU's two ceilings, on logarithmic axes.
pub(super) fn roofline(launch: &TimedLaunch) -> Markup {
    let profile = &launch.profile;
    if profile.flops == 0 {
        return html! { p.roofline { "The kernel does no floating-point arithmetic, so it has no roofline." } };
    }
    let (peak, bandwidth) = (profile.peak_gigaflops, profile.peak_gigabytes_per_second);
    let blocks = launch.grid.map(f64::from).iter().product::<f64>();
    let timed = profile
        .sampled_blocks
        .map_or(1.0, |sampled| sampled as f64 / blocks);
    let (intensity, attained) = (
        profile.flops as f64 / profile.dram_bytes.max(1) as f64,
        profile.flops as f64 / timed / profile.nanoseconds,
    );
    // Decades: five across, and as many up as the slope and the point need.
    let (left, right, top) = (-1, 4, i32::from(peak.log10().ceil() as i8));
    let bottom = (attained.min(bandwidth / 10.0).log10().floor() as i32).clamp(top - 9, top - 1);
    let along = |value: f64, from: i32, to: i32| {
        ((value.log10() - f64::from(from)) / f64::from(to - from)).clamp(0.0, 1.0)
    };
    let x = |intensity: f64| (64.0 + 340.0 * along(intensity, left, right)).round();
    let y = |rate: f64| (190.0 - 175.0 * along(rate, bottom, top)).round();
    let power = |exponent: i32| 10f64.powi(exponent);
    let corners = [
        (power(left), bandwidth * power(left)),
        (peak / bandwidth, peak),
        (power(right), peak),
    ];
    html! {
        svg.roofline viewBox="0 0 430 230" role="img" aria-label="Roofline" {
            @for exponent in left..=right {
                line x1=(x(power(exponent))) x2=(x(power(exponent))) y1="15" y2="190" {}
                text.middle x=(x(power(exponent))) y="204" { (power(exponent)) }
            }
            @for exponent in bottom..=top {
                line x1="64" x2="404" y1=(y(power(exponent))) y2=(y(power(exponent))) {}
                text.end x="58" y=(y(power(exponent)) + 4.0) { "1e" (exponent) }
            }
            polyline points=(corners.map(|(intensity, rate)| format!("{},{}", x(intensity), y(rate))).join(" ")) {}
            circle cx=(x(intensity)) cy=(y(attained)) r="5" {
                title { (format!("{attained:.1} GFLOP/s of {peak:.0}, at {intensity:.2} FLOP for each byte")) }
            }
            text.middle x="234" y="224" { "FLOP for each byte of DRAM traffic" }
            text.middle transform="translate(14 102) rotate(-90)" { "GFLOP/s" }
        }
    }
}
