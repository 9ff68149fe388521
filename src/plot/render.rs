//! Drawing a figure with plotters.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use unicode_width::UnicodeWidthChar;

use super::figure::{COLOURS, Figure, Series, chart_error};
use crate::error::Error;
use crate::text::one_line;

/// Plotters rounds to whole units, so curves are drawn this much larger and shown scaled down.
const ZOOM: i32 = 4;
const SIZE: (i32, i32) = (900, 480);
const LEGEND_WIDTH: i32 = 230;
/// The columns of text that fit in the legend, and in the title.
const NAME_LENGTH: usize = 28;
const TITLE_LENGTH: usize = 85;

const PALETTE: [RGBColor; COLOURS] = [
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0xcc, 0x66, 0x77),
    RGBColor(0x44, 0xaa, 0x99),
    RGBColor(0xdd, 0xcc, 0x77),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x88, 0xcc, 0xee),
    RGBColor(0x11, 0x77, 0x33),
    RGBColor(0xaa, 0x44, 0x99),
    RGBColor(0x99, 0x99, 0x33),
];
const GREY: RGBColor = RGBColor(0xcc, 0xcc, 0xcc);
const GRID: RGBColor = RGBColor(0xee, 0xee, 0xee);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

impl Figure<'_> {
    pub fn render(&self) -> Result<String, Error> {
        let (width, height) = (ZOOM * SIZE.0, ZOOM * SIZE.1);
        let mut svg = String::new();
        let backend = SVGBackend::with_string(&mut svg, (width as u32, height as u32));
        self.draw(backend.into_drawing_area())
            .map_err(chart_error)?;
        let size = |width, height| format!(r#"width="{width}" height="{height}""#);
        Ok(svg.replacen(&size(width, height), &size(SIZE.0, SIZE.1), 1))
    }

    fn draw(&self, page: Area) -> Drawn {
        page.fill(&WHITE)?;
        let title = shortened(&one_line(&self.title), TITLE_LENGTH);
        page.draw_text(&title, &font(18), (20 * ZOOM, 24 * ZOOM))?;
        let (plot, legend) = page
            .margin(48 * ZOOM, 0, 0, 0)
            .split_horizontally((SIZE.0 - LEGEND_WIDTH) * ZOOM);
        self.draw_plot(&plot)?;
        self.draw_legend(&legend)?;
        page.present()
    }

    fn draw_plot(&self, area: &Area) -> Drawn {
        let (x, y) = (&self.x, &self.y);
        let tick_width = 8 * y.tick(y.high).len().max(y.tick(y.low).len()) as i32;
        let mut chart = ChartBuilder::on(area)
            .margin(10 * ZOOM)
            .margin_right(30 * ZOOM)
            .x_label_area_size(45 * ZOOM)
            .y_label_area_size((38 + tick_width) * ZOOM)
            .build_cartesian_2d(x.low..x.high, y.low..y.high)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID.stroke_width(ZOOM as u32))
            .axis_style(BLACK.stroke_width(ZOOM as u32))
            .set_all_tick_mark_size(4 * ZOOM)
            .x_labels(8)
            .y_labels(7)
            .label_style(("sans-serif", 16 * ZOOM))
            .axis_desc_style(("sans-serif", 17 * ZOOM))
            .x_desc(one_line(&x.label))
            .y_desc(y.label)
            .x_label_formatter(&|value| x.tick(*value))
            .y_label_formatter(&|value| y.tick(*value))
            .draw()?;

        let others = self.others.iter().map(|series| (series, GREY, ZOOM));
        let named = self
            .named
            .iter()
            .zip(PALETTE)
            .map(|((_, series), colour)| (series, colour, 2 * ZOOM));
        for (Series { line, band }, colour, width) in others.chain(named) {
            let tops = band.iter().map(|&(x, _, top)| (x, top));
            let outline: Vec<_> = tops
                .chain(band.iter().rev().map(|&(x, bottom, _)| (x, bottom)))
                .collect();
            let fill = colour.mix(if line.is_empty() { 1.0 } else { 0.2 });
            chart.draw_series([Polygon::new(outline, fill)])?;
            chart.draw_series([PathElement::new(
                line.as_slice(),
                colour.stroke_width(width as u32),
            )])?;
        }
        Ok(())
    }

    fn draw_legend(&self, area: &Area) -> Drawn {
        let named = self
            .named
            .iter()
            .map(|(name, _)| shortened(name, NAME_LENGTH))
            .zip(PALETTE);
        let others = (self.other_count > 0).then(|| (format!("{} more", self.other_count), GREY));
        for (row, (name, colour)) in (0..).zip(named.chain(others)) {
            let middle = (20 + 24 * row) * ZOOM;
            let corners = [(0, middle - 5 * ZOOM), (18 * ZOOM, middle + 5 * ZOOM)];
            area.draw(&Rectangle::new(corners, colour.filled()))?;
            area.draw_text(&name, &font(13), (26 * ZOOM, middle))?;
        }
        Ok(())
    }
}

/// Text of about this many pixels, set from the left and centred in height.
fn font(pixels: i32) -> TextStyle<'static> {
    // Plotters writes a size of four fifths of the one given.
    TextStyle::from(("sans-serif", pixels * ZOOM * 5 / 4)).pos(Pos::new(HPos::Left, VPos::Center))
}

/// Cuts out the middle, since names often differ only at one end.
fn shortened(text: &str, columns: usize) -> String {
    let fitting = |characters: &mut dyn Iterator<Item = char>, room: usize| {
        let mut used = 0;
        let fits = |character: &char| {
            used += character.width().unwrap_or(1);
            used <= room
        };
        characters
            .take_while(fits)
            .map(char::len_utf8)
            .sum::<usize>()
    };
    if fitting(&mut text.chars(), columns) == text.len() {
        return text.to_owned();
    }
    let head = fitting(&mut text.chars(), 2 * columns / 3);
    let tail = fitting(&mut text.chars().rev(), columns / 3);
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}
