package stsql_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/stsql/stsql"
)

func Example() {
	session := stsql.NewSession(stsql.Config{})
	script := stsql.Script{Text: `
		CREATE SOURCE orders WITH (connector = 'file', path = 'examples/orders.csv');
		SELECT currency, count(*) AS orders FROM orders GROUP BY ALL ORDER BY ALL`}
	err := session.Run(context.Background(), script, func(result stsql.Result) error {
		for {
			batch, err := result.Rows.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			fmt.Println(batch.Column(0), batch.Column(1))
			batch.Release()
		}
	})
	if err := errors.Join(err, session.Close()); err != nil {
		log.Fatal(err)
	}
	// Output: ["EUR" "GBP" "USD"] [2 2 2]
}
