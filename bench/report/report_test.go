package report_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"unstuck/bench/report"
)

func TestOnlyWhatIsBetweenTheMarkersIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	require.NoError(t, os.WriteFile(path, []byte("a\n<!-- x -->\nold\n<!-- /x -->\n<!-- y -->\nb\n"), 0o600))
	require.NoError(t, report.Replace(path, report.Section{Name: "x", Markdown: report.Judged(12345.6, true) + " " + report.Judged(0.12345, false)}))
	require.ErrorContains(t, report.Replace(path, report.Section{Name: "y"}), "lacks the markers")
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "a\n<!-- x -->\n12,346 **0.123 ✗**\n<!-- /x -->\n<!-- y -->\nb\n", string(page))
}
