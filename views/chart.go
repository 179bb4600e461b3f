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
}

// A Bar has a value for each series, and leads to URL, if that is set.
type Bar struct {
	Label  string
	Values []int64
	URL    string
}

// chartTicks is the most labels under a chart: as many as fit on a phone.
const chartTicks = 4

// A box is a rectangle in percent of the chart, so that the chart can take any width.
type box struct {
	x, y, width, height float64
	tone                Tone
}

func percent(n float64) string { return strconv.FormatFloat(n, 'f', 2, 64) + "%" }

// top returns a round, even number that no bar exceeds.
func (c Chart) top() int64 {
	var tallest int64
	for _, bar := range c.Bars {
		var sum int64
		for _, v := range bar.Values {
			sum += v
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

func (c Chart) total(series int) (sum int64) {
	for _, bar := range c.Bars {
		sum += bar.Values[series]
	}
	return sum
}

// boxes returns a bar's whole column, which takes the pointer, and then its parts from the bottom.
func (c Chart) boxes(bar int, top int64) []box {
	width := 100 / float64(len(c.Bars))
	x, y := float64(bar)*width, 100.0
	boxes := []box{{x: x, width: width, height: 100}}
	for series, value := range c.Bars[bar].Values {
		if value > 0 {
			// One stuck order among thousands must still show.
			height := max(100*float64(value)/float64(top), 1)
			y -= height
			boxes = append(boxes, box{x + width*0.16, y, width * 0.68, height, c.Series[series].Tone})
		}
	}
	return boxes
}

func (c Chart) describe(ctx context.Context, bar Bar) string {
	text := bar.Label
	for series, value := range bar.Values {
		text += "\n" + c.Series[series].Name + ": " + i18n.Number(ctx, value)
	}
	return text
}

func (c Chart) ticks() []string {
	labels := make([]string, min(chartTicks, len(c.Bars)))
	for i := range labels {
		labels[i] = c.Bars[i*(len(c.Bars)-1)/max(len(labels)-1, 1)].Label
	}
	return labels
}
