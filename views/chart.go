package views

import (
	"context"
	"strconv"

	"unstuck/views/i18n"
)

// A Chart is stacked bars over time.
type Chart struct {
	Label  string
	Series []Series
	Bars   []Bar
}

// A Series is one color of a chart. Its total in the legend leads to URL, if that is set.
type Series struct {
	Name string
	Tone Tone
	URL  string
	// An Inset series counts some of what the others count, so it is drawn inside them, not on top.
	Inset bool
}

// A Bar has a part for each series.
type Bar struct {
	Label string
	Parts []Part
}

// A Part is one series' value in one bar, with the address of its rows.
type Part struct {
	Value int64
	URL   string
}

// chartTicks is the most labels under a chart: as many as fit on a phone.
const chartTicks = 4

// A box is a rectangle in percent of the chart, so that the chart can take any width.
type box struct {
	x, y, width, height float64
	tone                Tone
	title, url          string
}

func percent(n float64) string { return strconv.FormatFloat(n, 'f', 2, 64) + "%" }

// top returns a round, even number that no bar exceeds.
func (c Chart) top() int64 {
	var tallest int64
	for _, bar := range c.Bars {
		var sum int64
		for series, part := range bar.Parts {
			if !c.Series[series].Inset {
				sum += part.Value
			}
		}
		tallest = max(tallest, sum)
	}
	for scale := int64(1); ; scale *= 10 {
		for _, round := range []int64{2, 4, 6, 8, 10, 12, 16} {
			if round*scale >= tallest {
				return round * scale
			}
		}
	}
}

// Total adds a series up.
func (c Chart) Total(series int) (sum int64) {
	for _, bar := range c.Bars {
		sum += bar.Parts[series].Value
	}
	return sum
}

// Empty reports whether there is nothing to draw.
func (c Chart) Empty() bool {
	for series := range c.Series {
		if c.Total(series) != 0 {
			return false
		}
	}
	return true
}

// column is the whole height of a bar, which takes the pointer beside its parts. It leads to the
// bar's rows if one part has them all.
func (c Chart) column(ctx context.Context, bar int) box {
	width := 100 / float64(len(c.Bars))
	column := box{x: float64(bar) * width, width: width, height: 100, title: c.Bars[bar].Label}
	for series, part := range c.Bars[bar].Parts {
		column.title += c.Series[series].line(ctx, part)
	}
	if len(c.Series) == 1 {
		column.url = c.Bars[bar].Parts[0].URL
	}
	return column
}

func (s Series) line(ctx context.Context, part Part) string {
	return "\n" + s.Name + ": " + i18n.Number(ctx, part.Value)
}

// boxes returns a bar's column, and then its parts from the bottom.
func (c Chart) boxes(ctx context.Context, bar int, top int64) []box {
	column := c.column(ctx, bar)
	boxes, y := []box{column}, 100.0
	for i, part := range c.Bars[bar].Parts {
		if part.Value <= 0 {
			continue
		}
		series := c.Series[i]
		// One stuck order among thousands must still show.
		b := box{height: max(100*float64(part.Value)/float64(top), 1.5), tone: series.Tone, title: c.Bars[bar].Label + series.line(ctx, part), url: part.URL}
		if series.Inset {
			b.width, b.y = column.width*0.3, 100-b.height
		} else {
			y -= b.height
			b.width, b.y = column.width*0.68, y
		}
		b.x = column.x + (column.width-b.width)/2
		boxes = append(boxes, b)
	}
	return boxes
}

func (c Chart) ticks() []string {
	labels := make([]string, min(chartTicks, len(c.Bars)))
	for i := range labels {
		labels[i] = c.Bars[i*(len(c.Bars)-1)/max(len(labels)-1, 1)].Label
	}
	return labels
}
