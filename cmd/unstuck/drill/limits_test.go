//go:build drill && linux

package drill

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"unstuck/adapters/store/storetest"
	"unstuck/reconcile"
)

// memoryCap is for address space that can be written, of which Go takes more than it uses.
const memoryCap = 512 << 20

func capMemory(t *testing.T, process *os.Process) {
	require.NoError(t, unix.Prlimit(process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
}

// An endless reader repeats its text. A refusal that waited for the end would never come.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func forever(beginning, repeated string) io.Reader {
	return io.MultiReader(strings.NewReader(beginning), &endless{text: strings.Repeat(repeated, 4096)})
}

func TestRequestsPastALimitAreRefusedUnderACapOnMemory(t *testing.T) {
	s := newShop(t, storetest.SQLite(t))
	srv := s.serve()
	capMemory(t, srv.process)
	require.Equal(t, http.StatusCreated, srv.checkout("known").status)

	long := func(length int) string { return `"` + strings.Repeat("x", length) + `"` }
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	items := func(count int, item string) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }
	type refusal struct {
		method, path string
		body         func() io.Reader
		status       int
		says         string
	}
	post := func(path, body string, status int, says string) refusal {
		return refusal{http.MethodPost, path, func() io.Reader { return strings.NewReader(body) }, status, says}
	}
	order := func(field, value string, limit int64) refusal {
		fields := map[string]json.RawMessage{}
		require.NoError(t, json.Unmarshal([]byte(`{"id": "past", "user_id": "u", "currency": "JPY", "amount": 1, "payment_method": "pm",
			"items": [{"product_id": "tea", "count": 1}]}`), &fields))
		fields[field] = json.RawMessage(value)
		body, err := json.Marshal(fields)
		require.NoError(t, err)
		return post("/v1/orders", string(body), http.StatusUnprocessableEntity, field+".* "+fmt.Sprint(limit))
	}
	flood := func(path, beginning string) refusal {
		return refusal{http.MethodPost, path, func() io.Reader { return forever(beginning, "x") }, http.StatusRequestEntityTooLarge, "1048576"}
	}
	nothing := func() io.Reader { return nil }
	for _, r := range []refusal{
		order("id", long(reconcile.MaxName+1), reconcile.MaxName),
		order("reference", long(1e6), reconcile.MaxName),
		order("amount", fmt.Sprint(reconcile.MaxAmount+1), reconcile.MaxAmount),
		order("payment_method", long(reconcile.MaxSource+1), reconcile.MaxSource),
		order("metadata", `{"a": `+long(reconcile.MaxObject)+`}`, reconcile.MaxObject),
		order("metadata", nested(reconcile.MaxDepth+1), reconcile.MaxDepth),
		order("payment_details", nested(9000), reconcile.MaxDepth),
		order("items", items(reconcile.MaxItems+1, `{"product_id": "tea", "count": 1}`), reconcile.MaxItems),
		order("items", items(340_000, `{}`), reconcile.MaxItems),
		order("items", `[{"product_id": "tea", "count": 1000000001}]`, reconcile.MaxCount),
		post("/v1/orders/past/sending", `{"order": {"items": `+items(340_000, `{}`)+`}}`, http.StatusUnprocessableEntity, "items.* 500"),
		post("/v1/orders", strings.Repeat("[", 1e6), http.StatusBadRequest, "depth"),
		post("/v1/orders/known/retry", `{"note": `+long(reconcile.MaxNote+1)+`}`, http.StatusUnprocessableEntity, "note.* 2000"),
		flood("/v1/orders", `{"id": "`),
		flood("/v1/orders/known/cancel", `{"note": "`),
		{http.MethodGet, "/v1/orders?limit=501", nothing, http.StatusUnprocessableEntity, "limit.* 500"},
		{http.MethodGet, "/v1/orders?q=" + strings.Repeat("x", 100_000), nothing, http.StatusRequestHeaderFieldsTooLarge, "Too Large"},
	} {
		var senders sync.WaitGroup
		for range 16 {
			senders.Go(func() {
				answer := srv.send(r.method, r.path, r.body())
				if hungUpOn := answer.status == 0 && r.status == http.StatusRequestEntityTooLarge; hungUpOn {
					return // the client met the closed connection before it read the reply
				}
				assert.Equal(t, r.status, answer.status, "%s: %.200s", r.says, answer.body)
				assert.Regexp(t, r.says, answer.body)
				assert.Less(t, len(answer.body), 1000)
			})
		}
		senders.Wait()
		require.True(t, srv.alive(), r.says)
	}
	declared := srv.send(http.MethodPost, "/v1/orders", strings.NewReader(long(1<<20)))
	assert.Contains(t, declared.body, "larger than 1048576 bytes")
	assert.Equal(t, http.StatusNotFound, srv.get("/v1/orders/past").status)
	srv.requireMemoryBelow(200)
}

func TestFilesPastALimitAreRefusedUnderACapOnMemory(t *testing.T) {
	s := newShop(t, storetest.SQLite(t))
	const (
		statementHeader = "balance_transaction_id,created_utc,currency,gross,reporting_category,payment_intent_id\n"
		orderHeader     = "order_id,request_id,kind,state,amount,currency\n"
	)
	statement, orders := []string{"statement", "import", "--dry-run", "-"}, []string{"order", "import", "--dry-run", "-"}
	for name, c := range map[string]struct {
		command []string
		file    io.Reader
		says    string
	}{
		"a statement with no line break": {statement, forever("", "x"), "1 MiB|header"},
		"a statement with no header":     {statement, forever("", "a title\n"), "header|column"},
		"a quote that is never closed":   {statement, forever(statementHeader+`"`, "x\n"), "line 2.*quotation mark"},
		"a row of endless cells":         {statement, forever(statementHeader, "x,"), "line 2"},
		"a long id":                      {statement, forever(statementHeader, strings.Repeat("x", 256)+",2024-05-01,usd,1.00,charge,pi_1\n"), "line 2.*255"},
		"a long amount":                  {statement, forever(statementHeader, "t,2024-05-01,usd,1234567890123456,charge,pi_1\n"), "line 2.*large"},
		"an order's endless row":         {orders, forever(orderHeader, "x"), "line 2"},
		"an endless line of JSON":        {orders, forever(`{"order_id": "`, "x"), "line 1"},
		"endless rows with problems":     {orders, forever(orderHeader, "o,r,payment,unheard of,1.00,USD\n"), "line 51"},
	} {
		cmd := s.command(c.command...)
		var output transcript
		cmd.Stdin, cmd.Stdout, cmd.Stderr = c.file, &output, &output
		require.NoError(t, cmd.Start())
		capMemory(t, cmd.Process)
		require.Error(t, cmd.Wait(), name)
		assert.Equal(t, 1, cmd.ProcessState.ExitCode(), name)
		assert.Regexp(t, c.says, output.String(), name)
		assert.Less(t, len(output.String()), 20_000, name)
	}
}
