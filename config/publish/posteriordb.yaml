# The posteriordb suite of `make publish`. It needs the clone of docs/cases.md at $POSTERIORDB.
# These are a selection of the clone's PyMC files: one of each group of near copies, and no topic models.
# These have no gold standard within the limits below, and are left out. Most are hard for us too.
#   accel_splines, bym2_offset_only, election88_full, hier_2pl, hierarchical_gp, hmm_example,
#   Mtbh_model, Mth_model, multi_occupancy, prophet, Survey_model; and arma11, which does not build.
methods: [auto]
reference: {ess: 2500, budget_seconds: 20, chains: 4, draws: 2000}
limits: {reference_seconds: 150, method_seconds: 120}
cases:
  - GLMM_Poisson_data-GLMM_Poisson_model
  - GLMM_data-GLMM1_model
  - GLM_Binomial_data-GLM_Binomial_model
  - GLM_Poisson_Data-GLM_Poisson_model
  - M0_data-M0_model
  - Mb_data-Mb_model
  - Mh_data-Mh_model
  - Mt_data-Mt_model
  - Rate_4_data-Rate_4_model
  - arK-arK
  - bball_drive_event_1-hmm_drive_1
  - bones_data-bones_model
  - dogs-dogs
  - dogs-dogs_hierarchical
  - dugongs_data-dugongs_model
  - earnings-earn_height
  - eight_schools-eight_schools_centered
  - fims_Aus_Jpn_irt-2pl_latent_reg_irt
  - irt_2pl-irt_2pl
  - kilpisjarvi_mod-kilpisjarvi
  - loss_curves-losscurve_sislob
  - low_dim_gauss_mix_collapse-low_dim_gauss_mix_collapse
  - lsat_data-lsat_model
  - mcycle_gp-accel_gp
  - mesquite-mesquite
  - nes_logit_data-nes_logit_model
  - normal_2-normal_mixture
  - ovarian-logistic_regression_rhs
  - pilots-pilots
  - radon_mn-radon_county_intercept
  - radon_mn-radon_hierarchical_intercept_centered
  - radon_mn-radon_variable_intercept_slope_noncentered
  - radon_mod-radon_county
  - rats_data-rats_model
  - science_irt-grsm_latent_reg_irt
  - seeds_data-seeds_centered_model
  - seeds_data-seeds_model
  - sesame_data-sesame_one_pred_a
  - surgical_data-surgical_model
  - uk_drivers-state_space_stochastic_level_stochastic_seasonal
  - wells_data-wells_daae_c_model
