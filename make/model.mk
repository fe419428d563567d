.PHONY: chaos-model

## 100,000 seeds on the planner's model. Others: SEEDS=0..500. With their traces: SEEDS="4 5"
chaos-model:
	SEEDS='$(or $(SEEDS),0..100000)' cargo test --locked -p join-core --test model \
	    --config profile.dev.package.join-core.opt-level=1 --config profile.dev.package.join-core.debug=false \
	    -- --ignored --nocapture
