package notify_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/adapters/notify"
	"unstuck/adapters/sandbox"
	"unstuck/adapters/setting"
	"unstuck/reconcile"
)

func TestThePublishedVector(t *testing.T) {
	keys, err := notify.ParseKeys("secret", setting.SecretOf("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"))
	require.NoError(t, err)
	header, at, body := http.Header{}, time.Unix(1614265330, 0), []byte(`{"test": 2432232314}`)
	require.NoError(t, keys.Sign(header, "msg_p5jXN8AQM9LWM0D4loKWxJek", at, body))
	assert.Equal(t, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", header.Get("webhook-signature"))

	id, err := keys.Verify(header.Get, body, at.Add(notify.Tolerance))
	require.NoError(t, err)
	assert.Equal(t, "msg_p5jXN8AQM9LWM0D4loKWxJek", id)
	for _, now := range []time.Time{at.Add(notify.Tolerance + time.Second), at.Add(-notify.Tolerance - time.Second)} {
		_, err = keys.Verify(header.Get, body, now)
		assert.ErrorIs(t, err, reconcile.ErrBadSignature)
	}
	_, err = keys.Verify(header.Get, append(body, ' '), at)
	assert.ErrorIs(t, err, reconcile.ErrBadSignature)
}

func TestDelivery(t *testing.T) {
	shop := sandbox.NewReceiver()
	server := httptest.NewServer(shop)
	defer server.Close()
	event := reconcile.Notification{ID: "evt1", Type: reconcile.EventPaid, Sequence: 2, Data: reconcile.Public{ID: "o1"}}
	deliver := func(secrets ...setting.Secret) reconcile.Outcome {
		endpoint, err := notify.New(notify.Config{URL: server.URL, Secrets: secrets}, 1)
		require.NoError(t, err)
		return endpoint.Deliver(t.Context(), event).Outcome
	}
	other := setting.SecretOf(notify.NewSecret())

	assert.Equal(t, reconcile.Blocked, deliver(other))
	assert.Equal(t, reconcile.Done, deliver(other, shop.Secret()), "either secret of a rotation will do")
	assert.Equal(t, reconcile.Done, deliver(shop.Secret(), other))
	assert.Equal(t, []sandbox.Received{{Notification: event, Deliveries: 2}}, shop.Events("o1"))

	for status, want := range map[int]reconcile.Outcome{
		202: reconcile.Done, 302: reconcile.Unknown, 400: reconcile.Unknown, 410: reconcile.Unknown,
		429: reconcile.Blocked, 503: reconcile.Unknown,
	} {
		shop.Refuse(status)
		assert.Equal(t, want, deliver(shop.Secret()), status)
	}
	server.Close()
	assert.Equal(t, reconcile.Unknown, deliver(shop.Secret()))
}

func TestAWrongConfigSaysWhatToFix(t *testing.T) {
	const url = "https://shop.example/events"
	good := setting.SecretOf(notify.NewSecret())
	for want, config := range map[string]notify.Config{
		"url is missing":                   {Secrets: []setting.Secret{good}},
		"secrets is missing":               {URL: url},
		"entry 2 of secrets is not whsec_": {URL: url, Secrets: []setting.Secret{good, setting.SecretOf("hunter2!")}},
		"holds 3 bytes":                    {URL: url, Secrets: []setting.Secret{setting.SecretOf("whsec_YWJj")}},
		`unknown type "order.payed"`:       {URL: url, Secrets: []setting.Secret{good}, Events: []reconcile.EventType{"order.payed"}},
	} {
		_, err := notify.New(config, 1)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
