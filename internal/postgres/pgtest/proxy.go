package pgtest

import (
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/testenv"
)

// Verdict is what a proxy does with some bytes.
type Verdict int

// The verdicts. PassAndCut delivers the bytes, but nothing in reply.
const (
	Pass Verdict = iota
	Cut
	PassAndCut
)

// Proxy relays loopback connections to a test's database, and cuts them on request.
type Proxy struct {
	// URL connects through the proxy.
	URL string

	listener net.Listener
	relays   sync.WaitGroup
	mu       sync.Mutex
	judge    func(toServer bool, data []byte) Verdict
}

// NewProxy starts a proxy that ends with the test. judge sees all bytes, one call at a time.
func NewProxy(t testing.TB, db *testenv.Database, judge func(toServer bool, data []byte) Verdict) *Proxy {
	t.Helper()
	address, err := url.Parse(db.URL)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := address.Host
	address.Host = listener.Addr().String()
	p := &Proxy{URL: address.String(), listener: listener, judge: judge}
	p.relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.relays.Go(func() { p.serve(client, server) })
		}
	})
	t.Cleanup(func() {
		p.Refuse()
		p.relays.Wait()
	})
	return p
}

// Refuse makes later connections fail.
func (p *Proxy) Refuse() { _ = p.listener.Close() }

func (p *Proxy) serve(client net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	p.relays.Go(func() { p.relay(client, server, true) })
	p.relay(server, client, false)
}

func (p *Proxy) relay(from, to net.Conn, toServer bool) {
	defer func() { _, _ = from.Close(), to.Close() }()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		p.mu.Lock()
		verdict := p.judge(toServer, buffer[:n])
		p.mu.Unlock()
		switch verdict {
		case Cut:
			return
		case PassAndCut:
			_ = from.Close()
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
