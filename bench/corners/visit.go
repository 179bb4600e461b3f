package corners

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"unstuck/bench/driver"
	"unstuck/bench/rig"
	"unstuck/bench/seed"
)

const (
	password = "a password for scratch databases"
	// checkoutEvery is the pace of the buyers whose wait is timed beside other work, and
	// usualWindow how long they are timed with none.
	checkoutEvery = 5 * time.Millisecond
	usualWindow   = 8 * time.Second
)

// seededEnv is what a seeded shop needs beyond the usual wiring.
func (s *shop) seededEnv() []string { return []string{"UNSTUCK_CONFIG=" + s.outside.configPath} }

func (s *shop) command(ctx context.Context, args ...string) *exec.Cmd {
	env := append(driver.Wiring(s.database, s.outside.URL, s.outside.URL, s.outside.URL), s.seededEnv()...)
	return rig.Command(ctx, env, append([]string{s.Binary}, args...)...)
}

func (s *shop) logPath() string { return filepath.Join(s.Dir, "server.log") }

// A visit is a running server, and a client that follows no redirect.
type visit struct {
	*rig.Server
	client *http.Client
}

// withServer starts a new server for the work, so that its memory is that work's.
func (s *shop) withServer(ctx context.Context, work func(*visit) error) error {
	server, err := rig.Serve(s.command(ctx, "serve"), s.logPath())
	if err != nil {
		return err
	}
	defer server.Stop(syscall.SIGTERM)
	jar, err := cookiejar.New(nil)
	if err != nil {
		return err
	}
	client := &http.Client{
		Jar: jar, Transport: &http.Transport{MaxIdleConnsPerHost: 256},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	defer client.CloseIdleConnections()
	return work(&visit{server, client})
}

func (s *shop) withConsole(ctx context.Context, work func(*visit) error) error {
	return s.withServer(ctx, func(v *visit) error {
		if _, err := v.submit(ctx, "/login", url.Values{"name": {seed.Operator}, "password": {password}}); err != nil {
			return err
		}
		return work(v)
	})
}

// send copies a reply's body to out, and returns the milliseconds until its last byte. An error,
// or being sent to sign in, is no figure.
func (v *visit) send(ctx context.Context, method, address, contentType, body string, out io.Writer) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+driver.APIToken)
	request.Header.Set("Content-Type", contentType)
	started := time.Now()
	reply, err := v.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusBadRequest || strings.HasPrefix(reply.Header.Get("Location"), "/login") {
		return 0, fmt.Errorf("%s %s: %s", method, address, reply.Status)
	}
	_, err = io.Copy(out, reply.Body)
	return rig.Ms(time.Since(started)), err
}

func (v *visit) get(ctx context.Context, path string, out io.Writer) (float64, error) {
	return v.send(ctx, http.MethodGet, v.URL+path, "", "", out)
}

func (v *visit) submit(ctx context.Context, path string, form url.Values) (float64, error) {
	return v.send(ctx, http.MethodPost, v.URL+path, "application/x-www-form-urlencoded", form.Encode(), io.Discard)
}

// checkout places an order with so many items, and metadata of so many bytes.
func (v *visit) checkout(ctx context.Context, items, metadata int) (float64, error) {
	id, lines := rand.Text(), make([]string, items)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"product_id":"sku-%d","count":1}`, i)
	}
	order := fmt.Sprintf(`{"id":"ord-%s","user_id":%[1]q,"currency":"JPY","amount":1200,"payment_method":"pm","items":[%s]`, id, strings.Join(lines, ","))
	if metadata > 0 {
		order += `,"metadata":{"note":"` + strings.Repeat("x", metadata) + `"}`
	}
	var reply bytes.Buffer
	ms, err := v.send(ctx, http.MethodPost, v.URL+"/v1/orders", "application/json", order+"}", &reply)
	if err == nil && strings.Contains(reply.String(), `"status":"pending"`) {
		err = fmt.Errorf("order %s was left pending", id)
	}
	return ms, err
}

// checkoutP99During places orders at a steady pace, answered or not, until work returns.
func (v *visit) checkoutP99During(ctx context.Context, work func() error) (float64, error) {
	var mu sync.Mutex
	var waits []float64
	var group errgroup.Group
	working, finish := context.WithCancel(ctx)
	group.Go(func() error {
		defer finish()
		return work()
	})
	for tick := time.Tick(checkoutEvery); working.Err() == nil; <-tick {
		group.Go(func() error {
			ms, err := v.checkout(ctx, 1, 0)
			mu.Lock()
			defer mu.Unlock()
			waits = append(waits, ms)
			return err
		})
	}
	err := group.Wait()
	return rig.Percentile(waits, 99), err
}

func (v *visit) usualP99(ctx context.Context) (float64, error) {
	return v.checkoutP99During(ctx, func() error {
		time.Sleep(usualWindow)
		return nil
	})
}

// sampleTime ends the sampling of what is slow, after at least leastSamples.
const (
	sampleTime   = time.Second
	leastSamples = 3
)

// sample takes a percentile of up to count timings, after one that warms the caches.
func sample(count, percentile int, timed func() (float64, error)) (float64, error) {
	_, err := timed()
	var times []float64
	for started := time.Now(); err == nil && len(times) < count && (len(times) < leastSamples || time.Since(started) < sampleTime); {
		var ms float64
		ms, err = timed()
		times = append(times, ms)
	}
	return rig.Percentile(times, percentile), err
}
