package driver

import (
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// A fault is a way for a call to go wrong.
type fault string

const (
	down    fault = "down"    // 503, not applied
	doubled fault = "doubled" // a gateway sends it twice and passes on the second reply
)

type reply struct {
	status int
	body   *replyBody
}

type replyBody struct {
	Error         string    `json:"error,omitzero"`
	State         holdState `json:"state,omitzero"`
	TransactionID string    `json:"transaction_id,omitzero"`
}

func refusal(status int, code string) reply { return reply{status, &replyBody{Error: code}} }

// A call is a request as the other side receives it.
type call struct {
	header http.Header
	body   []byte
	id     string // the {id} of the route, if it has one
}

// The network stands between the server and everything it calls.
type network struct {
	sc  Scenario
	mux *http.ServeMux

	outageOver  atomic.Bool
	outageCalls atomic.Int64
}

// route serves apply under pattern. Scenarios refer to the route by name.
func (n *network) route(name, pattern string, apply func(call) reply) {
	n.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		time.Sleep(n.sc.latency)
		c := call{r.Header, body, r.PathValue("id")}
		if outage, failing := n.sc.outage[name]; failing && !n.outageOver.Load() {
			n.outageCalls.Add(1)
			if outage == down {
				send(w, refusal(http.StatusServiceUnavailable, "unavailable"))
				return
			}
			apply(c)
		}
		send(w, apply(c))
	})
}

func send(w http.ResponseWriter, r reply) {
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) // a caller that has gone asks again
}
