package report

import (
	"fmt"
	"html"
	"strings"
)

// A Panel is a group of bars with a scale of its own.
type Panel struct {
	Title string
	Bars  []Bar
}

// A Bar is one value. Ours stands out.
type Bar struct {
	Label string
	Value float64
	Ours  bool
}

const (
	panelWidth, labelWidth, longestBar = 420, 156, 194
	margin, rowHeight, barHeight       = 20, 24, 16
	panelsAcross                       = 2
)

// Chart draws panels as SVG. It has its own background, and so reads on a dark page too.
func Chart(title string, panels []Panel) string {
	var body strings.Builder
	text := func(x, y int, attributes, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	text(margin, margin+12, `font-size="16" font-weight="600"`, title)
	height := 0
	for i, panel := range panels {
		x, y := margin+i%panelsAcross*panelWidth, 3*margin+8+i/panelsAcross*(len(panel.Bars)+2)*rowHeight
		text(x, y, `font-weight="600"`, panel.Title)
		var largest float64
		for _, bar := range panel.Bars {
			largest = max(largest, bar.Value)
		}
		for _, bar := range panel.Bars {
			y += rowHeight
			width, fill, weight := max(int(bar.Value/largest*longestBar), 1), "#afb8c1", `fill="#57606a"`
			if bar.Ours {
				fill, weight = "#0969da", `font-weight="600"`
			}
			text(x, y, weight, bar.Label)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\" fill=\"%s\"/>\n", x+labelWidth, y-barHeight+3, width, barHeight, fill)
			text(x+labelWidth+width+6, y, weight, Number(bar.Value))
		}
		height = y + margin
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" height="%[2]d" role="img" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">
<title>%[3]s</title>
<rect width="%[1]d" height="%[2]d" rx="6" fill="#fff"/>
%[4]s</svg>
`, margin+panelsAcross*panelWidth, height, html.EscapeString(title), body.String())
}
