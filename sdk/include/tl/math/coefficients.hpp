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
  static constexpr std::array sin{-1.95849323e-04F, 8.33273493e-03F, -1.66666642e-01F};
  // (cos(r) - 1 + r^2/2) / r^4, in r^2
  static constexpr std::array cos{2.45449774e-05F, -1.38882897e-03F, 4.16666642e-02F};
  // erf(x) / x - 1, in x^2 up to 1
  static constexpr std::array erf{7.87587487e-05F,  -8.01686430e-04F, 5.18908724e-03F,
                                  -2.68542115e-02F, 1.12835944e-01F,  -3.76126260e-01F,
                                  1.28379166e-01F};
  // (a + 3) e^(a^2) erfc(a), in (a - 3) / (a + 3)
  static constexpr std::array erfc{
      -3.31862830e-04F, -4.93628439e-04F, 3.08217085e-03F, -1.21794862e-03F, -2.68387944e-02F,
      1.19526908e-01F,  -3.10466349e-01F, 5.90228498e-01F, -8.83394480e-01F, 1.07400692e+00F};
  // pieces of a sum; all but the last have exact products with small integers
  static constexpr std::array ln2{6.93145752e-01F, 1.42860677e-06F};
  // pieces of a sum; all but the last have exact products with small integers
  static constexpr std::array half_pi{1.57080078e+00F, -4.45358455e-06F, -8.70613803e-10F,
                                      6.22337197e-14F};
  // pieces of a sum
  static constexpr std::array two_thirds{6.66666687e-01F, -1.98682155e-08F};
  static constexpr int quadrant_bits = 12;
  static constexpr int erfc_end = 11;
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
  static constexpr std::array sin{1.5916480269048027e-10, -2.5051108822006610e-08,
                                  2.7557315991435290e-06, -1.9841269836543094e-04,
                                  8.3333333333308057e-03, -1.6666666666666666e-01};
  // (cos(r) - 1 + r^2/2) / r^4, in r^2
  static constexpr std::array cos{-1.1381600803648663e-11, 2.0876131865438917e-09,
                                  -2.7557317202216589e-07, 2.4801587298630889e-05,
                                  -1.3888888888887309e-03, 4.1666666666666664e-02};
  // erf(x) / x - 1, in x^2 up to 1
  static constexpr std::array erf{
      -7.7958988270021425e-10, 1.3720064546777686e-08,  -1.6208483801871705e-07,
      1.6447424703317362e-06,  -1.4924736907419661e-05, 1.2055294904839707e-04,
      -8.5483259753896918e-04, 5.2239776071164225e-03,  -2.6866170643237770e-02,
      1.1283791670945006e-01,  -3.7612638903183543e-01, 1.2837916709551256e-01};
  // (a + 3) e^(a^2) erfc(a), in (a - 3) / (a + 3)
  static constexpr std::array erfc{
      -1.6131849000325598e-09, -6.3843044682344378e-09, 2.4829562265305744e-09,
      4.8813017932609656e-08,  4.0092594103050528e-08,  -2.3318719338409497e-07,
      -4.0247942021736004e-07, 9.9950120886311859e-07,  2.7623356535497899e-06,
      -4.7497832458252701e-06, -1.7469493531903413e-05, 3.0398391001005668e-05,
      1.0756124911146757e-04,  -2.7677789834712393e-04, -5.4830965957788501e-04,
      3.0340620079733292e-03,  -1.2124166297047625e-03, -2.6827234624950198e-02,
      1.1952776128738794e-01,  -3.1046726190055268e-01, 5.9022835710410038e-01,
      -8.8339445316988374e-01, 1.0740069070883398e+00};
  // pieces of a sum; all but the last have exact products with small integers
  static constexpr std::array ln2{6.9314718056011770e-01, -1.7239444525614835e-13};
  // pieces of a sum; all but the last have exact products with small integers
  static constexpr std::array half_pi{1.5707963267341256e+00, 6.0771005063039660e-11,
                                      2.0222662487111665e-21, 8.4784276603688996e-32};
  // pieces of a sum
  static constexpr std::array two_thirds{6.6666666666666663e-01, 3.7007434154171883e-17};
  static constexpr int quadrant_bits = 20;
  static constexpr int erfc_end = 28;
};

}  // namespace tl::math
