package peer

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"
)

// A Call is one outgoing request. It is safe to repeat.
type Call struct {
	Verb  string // place, confirm, cancel or notify
	Line  int    // index into Order.Holds
	ID    string // request id or event id
	Body  json.RawMessage
	Late  time.Time `json:",omitzero"` // from then on, a request that has not arrived never will
	Until time.Time `json:",omitzero"` // how long an engine may retry an unknown outcome by itself
}

type Result struct {
	State  State     `json:"state,omitzero"`
	Tx     string    `json:"tx,omitzero"`
	Cancel bool      `json:"cancel,omitzero"` // set by a peer: the shop has asked to cancel
	At     time.Time `json:"at"`
}

// ErrUnknown tells an engine to retry a call.
var ErrUnknown = errors.New("outcome unknown")

// Retry returns ErrUnknown if the call is worth repeating before the flow hears of r.
func (c Call) Retry(r Result) error {
	if r.State == Unknown && !r.Cancel && r.At.Before(c.Until) {
		return ErrUnknown
	}
	return nil
}

// Captures reports whether this is the call that takes the money.
func (c Call) Captures() bool { return c.Verb == "confirm" && c.Line == 0 }

func (o *Order) holdCall(verb string, line int, until time.Time) Call {
	id := o.ID + "-" + strconv.Itoa(line) + "-" + strconv.Itoa(o.Holds[line].Attempt)
	c := Call{Verb: verb, Line: line, ID: id, Until: until}
	body := struct {
		RequestID     string `json:"request_id,omitzero"`
		TransactionID string `json:"transaction_id,omitzero"`
		UserID        string `json:"user_id,omitzero"`
		Amount        int64  `json:"amount,omitzero"`
		Currency      string `json:"currency,omitzero"`
		PaymentMethod string `json:"payment_method,omitzero"`
		*Item
	}{RequestID: id}
	switch {
	case verb == "cancel":
		c.Late = o.Since.Add(CallTimeout + LateWindow)
	case verb == "confirm":
		body.RequestID, body.TransactionID = "", o.Holds[line].Tx
	case line == 0:
		body.UserID, body.Amount, body.Currency, body.PaymentMethod = o.UserID, o.Amount, o.Currency, o.PaymentMethod
	default:
		body.UserID, body.Item = o.UserID, &o.Items[line-1]
	}
	c.Body, _ = json.Marshal(body) // plain fields always encode
	return c
}

func (o *Order) eventID(status string) string { return o.ID + "-" + status }

func (o *Order) notification(status string, until time.Time) Call {
	id := o.eventID(status)
	body, _ := json.Marshal(struct {
		ID        string    `json:"id"`
		Type      string    `json:"type"`
		Timestamp time.Time `json:"timestamp"`
		Data      view      `json:"data"`
	}{id, "order." + status, o.Since, o.view()})
	return Call{Verb: "notify", ID: id, Body: body, Until: until}
}

// Do makes the call once.
func (c Call) Do() Result {
	state, tx := c.do()
	return Result{State: state, Tx: tx, At: time.Now().UTC()}
}

func (c Call) do() (_ State, tx string) {
	if c.Verb == "notify" {
		if code, _ := shop.send("POST", "", c.Body, c.sign); code/100 == 2 {
			return Confirmed, ""
		}
		return Unknown, ""
	}
	to, path, overdue := stock, "/"+c.Verb, time.Now().After(c.Late)
	if c.Line == 0 {
		to = payment
	}
	if c.Verb == "place" {
		path = to.place
	}
	code, r := to.send("POST", path, c.Body, nil)
	ok, conflict := code == 200 || code == 204, ""
	if code == 409 {
		conflict = r.Error
	}
	switch c.Verb {
	case "place":
		switch {
		case ok && r.Tx != "":
			return Held, r.Tx
		case conflict == "out_of_stock", r.Error != "" && (code == 400 || code == 402 || code == 422):
			return Refused, ""
		case conflict == "canceled":
			return Gone, ""
		case conflict == "already_accepted" && !to.lookup:
			return Lost, ""
		case conflict == "already_accepted":
			if code, r = to.send("GET", "/requests/"+url.PathEscape(c.ID), nil, nil); code == 200 {
				return lookupStates[r.State], r.Tx
			}
		}
	case "confirm":
		switch {
		case ok, conflict == "already_accepted":
			return Confirmed, ""
		case conflict == "expired", conflict == "canceled":
			return Gone, ""
		}
	case "cancel":
		switch {
		case ok, conflict == "already_accepted", code == 404 && r.Error == "not_found" && overdue:
			return Gone, ""
		case conflict == "already_confirmed":
			return Confirmed, ""
		}
	}
	return Unknown, ""
}

var lookupStates = map[string]State{"held": Held, "confirmed": Confirmed, "refused": Refused, "canceled": Gone, "expired": Gone}

func doAll(calls []Call) []Result {
	results := make([]Result, len(calls))
	var others sync.WaitGroup
	for i, c := range calls {
		if i == len(calls)-1 {
			results[i] = c.Do()
		} else {
			others.Go(func() { results[i] = c.Do() })
		}
	}
	others.Wait()
	return results
}

// sign adds the Standard Webhooks headers.
func (c Call) sign(h http.Header) {
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, notifyKey)
	_, _ = io.WriteString(mac, c.ID+"."+now+".")
	mac.Write(c.Body)
	h.Set("Webhook-Id", c.ID)
	h.Set("Webhook-Timestamp", now)
	h.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

type destination struct {
	url, place string
	lookup     bool
	slots      chan struct{}
}

var (
	payment = newDestination("PAYMENT", "/authorize")
	stock   = newDestination("STOCK", "/reserve")
	shop    = newDestination("NOTIFY", "")

	// Every call in flight can keep its connection.
	transport = &http.Transport{MaxIdleConnsPerHost: Concurrency, IdleConnTimeout: time.Minute, DisableCompression: true}
)

func newDestination(name, place string) *destination {
	return &destination{env(name+"_URL", ""), place, env(name+"_LOOKUP", "") == "true", make(chan struct{}, Concurrency)}
}

type reply struct {
	Tx    string `json:"transaction_id"`
	State string `json:"state"`
	Error string `json:"error"`
}

// send returns code 0 when there was no answer.
func (d *destination) send(method, path string, body []byte, sign func(http.Header)) (code int, r reply) {
	d.slots <- struct{}{}
	defer func() { <-d.slots }()
	ctx, cancel := context.WithTimeout(context.Background(), CallTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, d.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, r
	}
	req.Header.Set("Content-Type", "application/json")
	if sign != nil {
		sign(req.Header)
	}
	res, err := transport.RoundTrip(req)
	if err != nil {
		return 0, r
	}
	defer res.Body.Close()
	if res.Body != http.NoBody {
		data, _ := io.ReadAll(io.LimitReader(res.Body, 1<<16))
		_ = json.Unmarshal(data, &r) // an unreadable body leaves r empty, which proves nothing
	}
	return res.StatusCode, r
}
