package main

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/adapters/sandbox"
	"unstuck/adapters/store/storetest"
	"unstuck/reconcile"
	"unstuck/reconcile/orderimport"
)

const exportedRequests = `order_id,request_id,state,transaction_id,amount,currency,sku,qty
a,a-pay,authorized,t1,19.99,USD,,
b,b-pay,captured,t2,500,JPY,,
b,b-tea,reserved,t3,,,tea,1
`

func TestImportDryRunNeedsNoProviderAndNoDatabase(t *testing.T) {
	database := storetest.SQLite(t)
	shell := statementShell(t, database, "")
	assert.Contains(t, shell(0, exportedRequests, "order", "import", "--dry-run", "-"),
		"Holds that nobody will capture 1 19.99 USD a Charged and not shipped 1 500 JPY b")

	broken := exportedRequests + "c,c-pay,maybe,,5,JPY,,\n,d-pay,,,5,JPY,,\n"
	problems := shell(exitFailure, broken, "order", "import", "--json", "-")
	assert.Contains(t, problems, `{"problems":[{"line":5,"column":"state"`)
	assert.Contains(t, problems, `line 6, column "order_id"`)
	assert.Contains(t, shell(exitUsage, "", "order", "import", "--amounts", "cents", "-"), "use major or minor")
	assert.NoFileExists(t, database)

	assert.Contains(t, shell(exitFailure, exportedRequests, "order", "import", "-"), "set UNSTUCK_PAYMENT_URL")
}

func TestImportWithNoLookupRestsOnTheFilesWord(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		providers := sandbox.New(sandbox.Options{})
		server := httptest.NewServer(providers)
		defer server.Close()
		shell := statementShell(t, database, strings.ReplaceAll("payment_url = 'URL/payment'\nstock_url = 'URL/stock'", "URL", server.URL))
		assert.Contains(t, shell(0, exportedRequests, "order", "import", "-"), "2 imported and 0 here already")

		var summary orderimport.Summary
		require.NoError(t, json.Unmarshal([]byte(shell(0, exportedRequests, "order", "import", "--amounts", "major", "--json", "-")), &summary))
		assert.Zero(t, summary.New)
		assert.Equal(t, 2, summary.Unverified)
		assert.Equal(t, []reconcile.Money{{Amount: 500, Currency: "JPY"}}, summary.ChargedNotShipped.Money)
		assert.Empty(t, providers.Payment.Calls())
	})
}

func TestImportedOrdersCountOnDaysThatHadSettled(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		server := httptest.NewServer(sandbox.New(sandbox.Options{}))
		defer server.Close()
		shell := statementShell(t, database, "payment_url = '"+server.URL+"/payment'")
		for id, want := range []string{"JPY 1 500", "JPY 2 1000"} {
			shell(0, fmt.Sprintf("order_id,request_id,amount,currency,date\no%d,p%[1]d,500,JPY,2024-05-02", id), "order", "import", "-")
			assert.Contains(t, shell(0, "", "totals", "--day", "2024-05-02"), want)
		}
	})
}
