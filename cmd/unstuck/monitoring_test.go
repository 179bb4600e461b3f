package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"unstuck/adapters/config"
	"unstuck/adapters/notify"
	"unstuck/adapters/sandbox"
	"unstuck/adapters/store/storetest"
	"unstuck/reconcile"
	"unstuck/web/consoletest"
)

func runWithSettings(t *testing.T, file string, args ...string) (code int, output string) {
	var out bytes.Buffer
	root := rootCommand()
	root.Writer, root.ErrWriter = &out, &out
	return run(t.Context(), root, append([]string{"unstuck", "--config", file}, args...)), out.String()
}

const monitoredSettings = `
database = '$DATABASE'
payment_url = "$SANDBOX/payment"
stock_url = "$SANDBOX/stock"
public_url = "https://unstuck.example.com"
sweep_every = "20ms"
log_format = "json"
metrics_listen = "127.0.0.1:0"
alert_slack_url = %q
alert_after = "1ms"
alert_clear_after = "1ms"
heartbeat_url = %q
`

func TestTheServerAlertsAndTheCommandGivesTheAllClear(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		slack, monitor := newPostbox(t), newPostbox(t)
		logFile, err := os.Create(filepath.Join(t.TempDir(), "log"))
		require.NoError(t, err)
		t.Cleanup(func() { logFile.Close() })
		s := bootServer(t, database, fmt.Sprintf(monitoredSettings, slack.url+"/secret-path", monitor.url+"/secret-path"), logFile)
		s.sandbox.Inject(sandbox.Rule{Fault: sandbox.Invalid, Provider: reconcile.Stock, Op: reconcile.Confirm})
		order, _, err := s.engine.Checkout(t.Context(), consoletest.Checkout("ord-1"))
		require.NoError(t, err)
		require.Eventually(t, func() bool { return len(slack.received()) > 0 && len(monitor.received()) > 1 }, time.Minute, 10*time.Millisecond)
		assert.Regexp(t, `(?s)^Orders need a person: .*1 order, worth ¥4,980.*\nhttps://unstuck.example.com/stuck\?`, gjson.Get(slack.received()[0].body, "text").Str)

		content, err := os.ReadFile(logFile.Name())
		require.NoError(t, err)
		log := gjson.Parse("[" + strings.ReplaceAll(string(content), "\n{", ",{") + "]")
		raised := log.Get(`#(msg=="an order needs a person")`)
		assert.Equal(t, "ord-1", raised.Get("order").Str)
		assert.Equal(t, order.Current(1).ID, raised.Get("request_id").Str)
		assert.NotRegexp(t, `secret-path|buyer-|pm_card`, string(content))
		assert.Contains(t, fetchText(t, log.Get(`#(msg=="serving metrics").at`).Str), `unstuck_open_orders{status="paid"} 1`)
		assert.NotContains(t, fetchText(t, s.url+"/metrics"), "unstuck_open_orders")
		s.stop()

		pings := len(monitor.received())
		code, output := runWithSettings(t, s.settingsFile, "reconcile")
		require.Equal(t, exitNeedPerson, code, output)
		assert.Greater(t, len(monitor.received()), pings)
		require.Len(t, slack.received(), 1)

		s.sandbox.Recover()
		code, output = runWithSettings(t, s.settingsFile, "order", "retry", "ord-1", "--yes")
		require.Zero(t, code, output)
		require.Eventually(t, func() bool {
			code, _ := runWithSettings(t, s.settingsFile, "reconcile")
			return code == 0 && len(slack.received()) > 1
		}, time.Minute, 10*time.Millisecond)
		require.Len(t, slack.received(), 2)
		assert.Contains(t, slack.received()[1].body, "All clear")
	})
}

func fetchText(t *testing.T, url string) string {
	reply, err := http.Get(url)
	require.NoError(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	return string(body)
}

func TestHalfAnAlertChannelIsRefused(t *testing.T) {
	for given, missing := range map[string]string{
		"--alert-slack-url=hooks.example.com/hunter2":            "--alert-slack-url",
		"--alert-webhook-url=https://example.com/hunter2":        "UNSTUCK_ALERT_WEBHOOK_SECRET",
		"--alert-smtp-url=smtp://ops:hunter2@mail.example.com":   "UNSTUCK_ALERT_EMAIL_TO",
		"--alert-email-to=ops@example.com":                       "UNSTUCK_ALERT_SMTP_URL",
		"--heartbeat-url=ftp://monitor.example.com/ping/hunter2": "--heartbeat-url",
	} {
		code, output := runWithSettings(t, "", "config", "check", given)
		assert.Equal(t, exitUsage, code, given)
		assert.Contains(t, output, missing)
		assert.NotContains(t, output, "hunter2")
	}
}

func TestTheExampleSettingsAreValidAndWhole(t *testing.T) {
	const path = "../../packaging/unstuck.example.toml"
	example, err := os.ReadFile(path)
	require.NoError(t, err)
	special := map[string]string{
		"SLACK_WEBHOOK_URL": "https://chat.example.com/hunter2", "SMTP_URL": "smtp://ops:hunter2@mail.example.com",
		"STRIPE_SECRET_KEY": "sk_test_hunter2", "ADYEN_HMAC_KEY": strings.Repeat("ab", 32),
	}
	secret := notify.NewSecret()
	for _, match := range regexp.MustCompile(`"env:(\w+)"`).FindAllSubmatch(example, -1) {
		t.Setenv(string(match[1]), cmp.Or(special[string(match[1])], secret))
	}
	code, output := runWithSettings(t, path, "--database", storetest.SQLite(t), "config", "check")
	require.Zero(t, code, output)
	assert.NotContains(t, output, secret)
	assert.NotContains(t, output, "hunter2")

	for _, section := range []reflect.Type{reflect.TypeFor[config.Settings](), reflect.TypeFor[config.Provider]()} {
		for field := range section.Fields() {
			if key := field.Tag.Get("toml"); key != "" {
				assert.True(t, regexp.MustCompile(`(?m)^(`+key+` =|\[(providers\.\w+\.)?`+key+`[.\]])`).Match(example), "%s lacks %s", path, key)
			}
		}
	}
}

func TestTheManPageHasEveryCommand(t *testing.T) {
	code, page := runWithSettings(t, "", "man")
	require.Zero(t, code, page)
	for _, command := range rootCommand().VisibleCommands() {
		assert.Contains(t, page, "\n.SH "+command.Name)
	}
}
