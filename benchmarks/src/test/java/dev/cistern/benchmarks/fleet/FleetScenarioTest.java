package dev.cistern.benchmarks.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("wide")
class FleetScenarioTest {
  @Test
  void separateJvmsShareOneBudgetAsTheyComeAndGo() throws Exception {
    Figures figures = FleetScenario.run(Contender.CISTERN, Scale.SMALL);

    assertThat(figures.loneReachesSize()).as("%s", figures).isPresent();
    assertThat(figures.steadyShare()).as("%s", figures).isPresent();
    assertThat(figures.newcomersServed()).as("%s", figures).isPresent();
    assertThat(figures.shareAfterScaleIn()).as("%s", figures).isPresent();
    assertThat(figures.killedShareReused()).as("%s", figures).isPresent();
    assertThat(figures.peakConnections()).isBetween(20, Scale.SMALL.budget() + 5);
    assertThat(figures.callers().tooMany()).isZero();
    assertThat(figures.operatorRefusals()).isZero();
  }
}
