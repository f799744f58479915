//! The README's picture is drawn from what why-pending prints.

use std::fmt::Write;

use anyhow::{Context, Result, bail};

use crate::run::{PLUGINS, Run, assert_generated, direct};

/// The width of a character, the height of a line and the margin, in pixels.
const CELL: f32 = 8.4;
const LINE: usize = 18;
const MARGIN: usize = 16;
/// The picture brings its own background, so that it reads the same on a light and a dark page.
const STYLE: &str = r##"font-family="ui-monospace,SFMono-Regular,Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="14" fill="#d7dde5""##;
const BACKGROUND: &str = r##"rx="8" fill="#161b22" stroke="#59636e""##;

#[derive(Default)]
struct Pen {
    colour: Option<&'static str>,
    is_bold: bool,
}

impl Pen {
    fn obey(&mut self, codes: &str) -> Result<()> {
        for code in codes.split(';') {
            match code {
                "0" => *self = Self::default(),
                "1" => self.is_bold = true,
                "2" => self.colour = Some("#9aa4b0"),
                "31" => self.colour = Some("#ff7b72"),
                "32" => self.colour = Some("#56d364"),
                "33" => self.colour = Some("#e3b341"),
                "34" | "36" => self.colour = Some("#79c0ff"),
                "35" => self.colour = Some("#d2a8ff"),
                _ => bail!("the picture has no style for the code {code}"),
            }
        }
        Ok(())
    }
}

/// Each word is put in its column, as renderers differ in what they do with runs of spaces.
fn draw_line(line: &str, row: usize, pen: &mut Pen, svg: &mut String) -> Result<usize> {
    let mut column = 0;
    write!(svg, r#"<text y="{}">"#, MARGIN + 13 + row * LINE)?;
    for (index, mut run) in line.split("\u{1b}[").enumerate() {
        if index > 0 {
            let (codes, rest) = run.split_once('m').context("only styles are expected")?;
            pen.obey(codes)?;
            run = rest;
        }
        for piece in run.split_inclusive("  ") {
            let (text, indent) = (piece.trim(), piece.len() - piece.trim_start().len());
            let x = MARGIN as f32 + (column + indent) as f32 * CELL;
            column += piece.chars().count();
            if !text.is_empty() {
                let fill = pen.colour.map(|it| format!(r#" fill="{it}""#)).unwrap_or_default();
                let weight = if pen.is_bold { r#" font-weight="bold""# } else { "" };
                let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                write!(svg, r#"<tspan x="{x:.1}"{fill}{weight}>{text}</tspan>"#)?;
            }
        }
    }
    writeln!(svg, "</text>")?;
    Ok(column)
}

fn draw(screen: &str) -> Result<String> {
    let (mut text, mut pen, mut columns) = (String::new(), Pen::default(), 0);
    for (row, line) in screen.lines().enumerate().filter(|(_, line)| !line.is_empty()) {
        columns = columns.max(draw_line(line, row, &mut pen, &mut text)?);
    }
    let width = (columns as f32 * CELL) as usize + 2 * MARGIN;
    let height = screen.lines().count() * LINE + 2 * MARGIN;
    let size = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
    let frame = format!(r#"x="0.5" y="0.5" width="{}" height="{}""#, width - 1, height - 1);
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" {size} {STYLE}>\n<rect {frame} {BACKGROUND}/>\n{text}</svg>\n"
    ))
}

#[test]
fn the_picture_shows_what_the_command_prints() -> Result<()> {
    let plugin = &PLUGINS[0];
    let ran = direct(plugin.name).args(plugin.example()).arg("--color=always").run().exits(3);
    // It ends with the first remedy.
    let remedy = ran.stdout.find("kubectl ").context("the report has a command")?;
    let end = ran.stdout[remedy..].find('\n').context("the command ends its line")?;
    let (shown, rest) = ran.stdout.split_at(remedy + end + 1);
    let prompt = format!(
        "\u{1b}[2m$ \u{1b}[0m\u{1b}[1mkubectl {} {}",
        plugin.name,
        plugin.example().join(" ")
    );
    let more = format!("\u{1b}[2m[{} more lines]", rest.trim_start_matches('\n').lines().count());
    assert_generated(
        "docs/why-pending.svg",
        &draw(&format!("{prompt}\u{1b}[0m\n{shown}\n{more}"))?,
        "docs",
    )
}
