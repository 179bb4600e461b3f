package metrics_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"unstuck/adapters/store/storetest"
)

func TestAlertRules(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		storetest.Skip(t, "put promtool on PATH; Debian's prometheus package has it")
	}
	for _, args := range [][]string{{"check", "rules", "rules.yml"}, {"test", "rules", "rules_test.yml"}} {
		read(t, "../../packaging/prometheus/"+args[2]) // so that go test sees it change
		promtool := exec.CommandContext(t.Context(), "promtool", args...)
		promtool.Dir = "../../packaging/prometheus"
		output, err := promtool.CombinedOutput()
		assert.NoError(t, err, "%s", output)
	}
}
