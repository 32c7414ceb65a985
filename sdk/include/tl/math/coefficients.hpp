#pragma once

// Made by scripts/fit_polynomials.py. Highest powers come first.

#include <array>

namespace tl::math {

template <class T>
struct Coefficients;

template <>
struct Coefficients<float> {
  // (e^r - 1 - r) / r^2
  static constexpr std::array exp{1.98919704e-04F, 1.39345322e-03F, 8.33331048e-03F,
                                  4.16664556e-02F, 1.66666672e-01F, 5.00000000e-01F};
  // (log(1 + f) - f + f^2/2) / f^3
  static constexpr std::array log{6.97307065e-02F,  -1.14814773e-01F, 1.16857193e-01F,
                                  -1.24254867e-01F, 1.42490089e-01F,  -1.66678086e-01F,
                                  2.00007170e-01F,  -2.49999970e-01F, 3.33333313e-01F};
  // (2 atanh(s) - 2s - 2s^3/3) / s^5, in s^2
  static constexpr std::array atanh{2.30484217e-01F, 2.85622329e-01F, 4.00000155e-01F};
  // (sin(r) - r) / r^3, in r^2
  static constexpr std::array sin{-2.40787283e-08F, 2.75364005e-06F, -1.98410853e-04F,
                                  8.33333284e-03F, -1.66666672e-01F};
  // (log(1 + e) - e) / e^2, for e from 0 to 1
  static constexpr std::array log1p{
      2.80164205e-03F,  -1.71842668e-02F, 4.93099727e-02F,  -9.13941413e-02F, 1.30333647e-01F,
      -1.63651526e-01F, 1.99567080e-01F,  -2.49967605e-01F, 3.33332360e-01F,  -5.00000000e-01F};
  // erf(x) / x - 1, in x^2 up to 1
  static constexpr std::array erf{7.87587487e-05F,  -8.01686430e-04F, 5.18908724e-03F,
                                  -2.68542115e-02F, 1.12835944e-01F,  -3.76126260e-01F,
                                  1.28379166e-01F};
  // erfc(1 + t)^(1/4), up to erf_end
  static constexpr std::array erfc_root{-2.12595005e-05F, -7.17617741e-06F, 1.41668785e-03F,
                                        -5.62914228e-03F, -3.61422380e-03F, 5.07588871e-02F,
                                        4.33539599e-03F,  -4.15486395e-01F, 6.29769504e-01F};
  // e^(a^2/2) times the normal tail beyond a is c q(a) / (a q(a) + p(a))
  static constexpr std::array tail_c{3.98946583e-01F};
  static constexpr std::array tail_q{1.00000000e+00F, 9.87259769e+00F, 4.45046959e+01F,
                                     1.06409035e+02F, 1.21284798e+02F};
  static constexpr std::array tail_p{7.00874836e-04F, 9.86450434e-01F, 1.00644188e+01F,
                                     4.08314133e+01F, 9.67723160e+01F};
  // pieces of a sum; all but the last have exact products with small integers
  static constexpr std::array ln2{6.93145752e-01F, 1.42860677e-06F};
  // pieces of a sum; all but the last have exact products with small integers
  static constexpr std::array pi{3.14160156e+00F, -8.90716910e-06F, -1.74122761e-09F,
                                 1.24467439e-13F};
  // pieces of a sum
  static constexpr std::array two_thirds{6.66666687e-01F, -1.98682155e-08F};
  static constexpr int quadrant_bits = 12;
  static constexpr int erf_end = 4;
  static constexpr int tail_end = 15;
};

template <>
struct Coefficients<double> {
  // (e^r - 1 - r) / r^2
  static constexpr std::array exp{
      2.0915433598971989e-09, 2.5106262550894953e-08, 2.7557271831533664e-07,
      2.7557252863367280e-06, 2.4801587326990050e-05, 1.9841269876840357e-04,
      1.3888888888883332e-03, 8.3333333333255512e-03, 4.1666666666666671e-02,
      1.6666666666666671e-01, 5.0000000000000000e-01};
  // (2 atanh(s) - 2s - 2s^3/3) / s^5, in s^2
  static constexpr std::array atanh{1.1723454509771844e-01, 1.1706209953550312e-01,
                                    1.3334805679298412e-01, 1.5384594944397151e-01,
                                    1.8181818335562422e-01, 2.2222222221655138e-01,
                                    2.8571428571429369e-01, 4.0000000000000002e-01};
  // (sin(r) - r) / r^3, in r^2
  static constexpr std::array sin{2.7313238030110467e-15, -7.6439605880966153e-13,
                                  1.6058977008143166e-10, -2.5052107612298838e-08,
                                  2.7557319219126320e-06, -1.9841269841254836e-04,
                                  8.3333333333333159e-03, -1.6666666666666666e-01};
  // erf(x) / x - 1, in x^2 up to 1
  static constexpr std::array erf{
      -7.7958988270021425e-10, 1.3720064546777686e-08,  -1.6208483801871705e-07,
      1.6447424703317362e-06,  -1.4924736907419661e-05, 1.2055294904839707e-04,
      -8.5483259753896918e-04, 5.2239776071164225e-03,  -2.6866170643237770e-02,
      1.1283791670945006e-01,  -3.7612638903183543e-01, 1.2837916709551256e-01};
  // erfc(1 + t)^(1/4), up to erf_end
  static constexpr std::array erfc_root{
      -2.4679416628750076e-14, 1.0257211942965478e-12,  -1.8414331955073437e-11,
      1.8172471025385468e-10,  -1.0066322016482719e-09, 2.5057862960120017e-09,
      1.5299063407460486e-09,  -5.3219660844167308e-09, -1.4343784952187026e-07,
      2.7064580334893843e-07,  3.6187585685051853e-06,  -9.4968045757615822e-06,
      -7.3405777005923598e-05, 2.9611640134122330e-04,  7.7679476695115301e-04,
      -4.9308297170862049e-03, -4.0309794997340793e-03, 5.0890549426482579e-02,
      4.3157217267406015e-03,  -4.1548532216163075e-01, 6.2976951390340985e-01};
  // e^(a^2/2) times the normal tail beyond a is c q(a) / (a q(a) + p(a))
  static constexpr std::array tail_c{3.9894228040182417e-01};
  static constexpr std::array tail_q{
      1.0000000000000000e+00, 3.2458414207609131e+01, 5.1332466448670084e+02,
      5.1587447739537847e+03, 3.6277937227492068e+04, 1.8598888565554790e+05,
      7.0357424252232816e+05, 1.9428300508216885e+06, 3.7671210547904940e+06,
      4.6787206188084716e+06, 2.8857735852298066e+06};
  static constexpr std::array tail_p{
      2.4370228896913367e-10, 9.9999997973520216e-01, 3.2458415447244981e+01,
      5.1132461435608661e+02, 5.0938294369058631e+03, 3.5261254010389377e+04,
      1.7599658780906591e+05, 6.3606882414556760e+05, 1.6201421292678562e+06,
      2.6844458837663461e+06, 2.3025141896298542e+06};
  // pieces of a sum; all but the last have exact products with small integers
  static constexpr std::array ln2{6.9314718056011770e-01, -1.7239444525614835e-13};
  // pieces of a sum; all but the last have exact products with small integers
  static constexpr std::array pi{3.1415926534682512e+00, 1.2154201012607932e-10,
                                 4.0445324974223329e-21, 1.6956855320737799e-31};
  // pieces of a sum
  static constexpr std::array two_thirds{6.6666666666666663e-01, 3.7007434154171883e-17};
  static constexpr int quadrant_bits = 20;
  static constexpr int erf_end = 6;
  static constexpr int tail_end = 39;
};

}  // namespace tl::math
